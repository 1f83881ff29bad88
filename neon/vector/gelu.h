// gelu of a vector of f32 or a Quartet, in both of its definitions.
#pragma once

#include "neon/vector/functions.h"

namespace assay::neon {

// max(x, 0) - |x| * erfc(|x| / sqrt(2)) / 2, with a polynomial fitted to the binary logarithm of
// that factor.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes exact_gelu(Lanes x) {
  using Reals = float32x4_t;
  // There the logarithm rounds to -127, whose exponent bits are those of zero.
  constexpr float vanished = 10.9296875F;
  Lanes size = lanewise([](Reals v) { return vminq_f32(vabsq_f32(v), splat(vanished)); }, x);
  Lanes power = polynomial_of<late_registers, -1.0F, -0x1.26aed2p+0F, -0x1.d6399cp-2F,
                              -0x1.ae5974p-5F, 0x1.d5330ap-8F, -0x1.0157b8p-12F, -0x1.0b290cp-13F,
                              0x1.9b1230p-16F, -0x1.82a796p-20F>(size);
  Lanes shifted = power + exponent_shift;
  Lanes fraction = power - (shifted - exponent_shift);
  Lanes scaled = size * power_of_two(shifted);
  Lanes grown = polynomial_of<late_registers, 1.0F, 0x1.62e42ap-1F, 0x1.ebf9bap-3F, 0x1.c6b76cp-5F,
                              0x1.3ceaf8p-7F, 0x1.5bb12ap-10F>(fraction);
  return lanewise([](Reals v, Reals a, Reals b) { return vfmsq_f32(vmaxq_f32(v, splat(0)), a, b); },
                  x, scaled, grown);
}

// (1 + tanh(z)) / 2 is sigmoid(2 z).
template <typename Lanes>
[[gnu::always_inline]] inline Lanes tanh_gelu(Lanes x) {
  return x * sigmoid(x * polynomial_of<late_registers, 1.5957691216F, 0.0713548163F>(x * x));
}

}  // namespace assay::neon
