// gelu of four f32 lanes, in both of its definitions.
#pragma once

#include "neon/vector/functions.h"

namespace assay::neon {

// max(x, 0) - |x| * erfc(|x| / sqrt(2)) / 2, with a polynomial fitted to the logarithm of erfc. The
// second term has vanished before |x| reaches 16.
[[gnu::always_inline]] inline float32x4_t exact_gelu(float32x4_t x) {
  const float32x4_t size = vminq_f32(vabsq_f32(x), splat(16));
  const float32x4_t slope =
      polynomial(size, -0x1.98846ap-1F, -0x1.45ef66p-2F, -0x1.2a4ba6p-5F, 0x1.453966p-8F,
                 -0x1.64c0b0p-13F, -0x1.725ce6p-14F, 0x1.1ceec8p-16F, -0x1.0c0232p-20F);
  return vfmsq_f32(vmaxq_f32(x, splat(0)), size * 0.5F, exp_nonpositive(size * slope));
}

// (1 + tanh(z)) / 2 is sigmoid(2 z).
[[gnu::always_inline]] inline float32x4_t tanh_gelu(float32x4_t x) {
  return x * sigmoid(x * polynomial(x * x, 1.5957691216F, 0.0713548163F));
}

}  // namespace assay::neon
