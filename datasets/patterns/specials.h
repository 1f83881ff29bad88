// NaNs and infinities among a float tensor's values.
#pragma once

#include "datasets/patterns.h"
#include "framework/case/case.h"

namespace assay {

void add_specials(Tensor& tensor, const PatternContext& context, Random& random);
void add_masks(Tensor& tensor, Random& random);

// Gives each NaN a sign and a payload, which are never those of a canary.
void vary_nans(Tensor& tensor, Random& random);

// pow(NaN, 0), hypot(inf, NaN) and fmax drop a quiet NaN, but IEEE 754 lets them return a
// signalling one, and an oracle cannot tell the two apart. So a filled NaN is made quiet where the
// true result in its place is a float and no NaN.
void quiet_dropped_nans(const Case& test_case, std::span<Tensor> inputs);

}  // namespace assay
