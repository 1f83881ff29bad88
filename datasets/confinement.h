// Keeps a fill within a kernel's domain.
#pragma once

#include <assay/fill.h>
#include <assay/tensor.h>

#include "framework/contract/contract.h"

namespace assay {

// The values of the domain that an element can hold. For a float its limits are read as f32 values,
// as a kernel's source would have them.
ValueRange storable_domain(const ValueRange& domain, const TensorType& type, int64_t index = 0);

// Replaces the values outside the domain by ones that serve the fill as well, the domain's ends
// among them. Every element must be able to hold a value of the domain.
void confine(Tensor& tensor, const ValueRange& domain, Fill fill, Random& random);
// Replaces each by the nearest one inside, and NaN by the one nearest to 0.
void clamp_into(Tensor& tensor, const ValueRange& domain);

}  // namespace assay
