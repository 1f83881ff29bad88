// The exponential, as 2^n * e^r with n = round(x / ln 2).
#pragma once

#include "neon/vector/polynomial.h"

namespace assay::neon {

// Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the low bits.
inline constexpr float exponent_shift = 0x1.8000FEp23F;
inline constexpr float log2_of_e = 0x1.715476p+0F;

template <typename Lanes>
[[gnu::always_inline]] inline Lanes power_of_two(Lanes shifted) {
  return lanewise([](float32x4_t v) { return from_bits(bits_of(v) << 23); }, shifted);
}

// x - n * ln 2, with ln 2 in two parts.
[[gnu::always_inline]] inline float32x4_t subtract_ln2_multiple(float32x4_t x, float32x4_t n) {
  return vfmsq_f32(vfmsq_f32(x, n, splat(0x1.62e430p-1F)), n, splat(-0x1.05c610p-29F));
}

// (e^r - 1) / r for |r| <= ln 2 / 2: a minimax fit of the relative error of e^r.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes exp_slope(Lanes r) {
  return polynomial_of<late_registers, 0x1.fffff6p-1F, 0x1.fffdc4p-2F, 0x1.555a7ep-3F,
                       0x1.573acep-5F, 0x1.0fa13cp-7F>(r);
}

// 2^n * e^r, for whole n up to 250 either way. 2^n comes as two factors, since it may itself be
// out of range.
[[gnu::always_inline]] inline float32x4_t scaled_exp(float32x4_t r, float32x4_t n) {
  const int32x4_t whole = vcvtq_s32_f32(n);
  const int32x4_t half = whole >> 1;
  const float32x4_t first = vreinterpretq_f32_s32((half + 127) << 23);
  const float32x4_t second = vreinterpretq_f32_s32((whole - half + 127) << 23);
  return vfmaq_f32(first, first * r, exp_slope(r)) * second;
}

// Within 2.5 ulp for every x.
[[gnu::always_inline]] inline float32x4_t exp(float32x4_t x) {
  x = vminq_f32(vmaxq_f32(x, splat(-104.0F)), splat(89.0F));
  const float32x4_t n = vrndnq_f32(x * log2_of_e);
  return scaled_exp(subtract_ln2_multiple(x, n), n);
}

// The same for x <= 0 or NaN, in fewer instructions. Subnormal results may be flushed to zero.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes exp_nonpositive(Lanes x) {
  using Reals = float32x4_t;
  // There n = -127, whose exponent bits are those of zero.
  x = lanewise([](Reals v) { return vmaxq_f32(v, splat(-88.0F)); }, x);
  Lanes shifted = polynomial_of<early_registers, exponent_shift, log2_of_e>(x);
  Lanes r = lanewise([](Reals v, Reals n) { return subtract_ln2_multiple(v, n); }, x,
                     shifted - exponent_shift);
  Lanes slope = exp_slope(r);
  return lanewise([](Reals scale, Reals v, Reals p) { return vfmaq_f32(scale, scale * v, p); },
                  power_of_two(shifted), r, slope);
}

}  // namespace assay::neon
