// The contract word `indices=inside`: the kernel is given only indices in [0, n).
#pragma once

#include <assay/tensor.h>

#include <string>

#include "framework/case/case.h"
#include "framework/contract/contract.h"

namespace assay {

bool needs_inside_indices(const Contract& contract, const Op& op, size_t input);

// Why these indices cannot all be inside, or "". `given` is null if a fill draws them.
std::string reason_indices_are_outside(const Case& test_case, size_t input, const Tensor* given);

// One that counts from the end names the same place afterwards. Any other names a new one.
void move_indices_inside(const Case& test_case, size_t input, Tensor& indices, Random& random);

}  // namespace assay
