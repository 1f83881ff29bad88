// The passes of a softmax in f16 arithmetic, which needs the fp16 extension. A logit is an element
// times `factor`, both rounded to f16. y may be x.
#pragma once

#include "neon/vector/lanes.h"

namespace assay::neon {

// It must be normal in f16, and must not magnify the rounding errors of subnormals.
constexpr bool is_half_factor(double factor) { return factor >= 0x1p-14 && factor <= 16; }

float largest_half_logit(const Half* x, int64_t count, float factor);
// y = exp(logit - shift), where no logit is above the shift. Returns their sum, which is in f32
// but for each group of four.
float half_exponentials(const Half* x, Half* y, int64_t count, float factor, float shift);
void half_softmax(const Half* x, Half* y, int64_t rows, int64_t length, float factor);

}  // namespace assay::neon
