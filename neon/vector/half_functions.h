// Elementary functions in f16 arithmetic. Only a file that is compiled for fp16 may include this.
#pragma once

#include "neon/vector/bytes.h"

namespace assay::neon {

[[gnu::always_inline]] inline float16x8_t splat_half(float x) {
  return vdupq_n_f16(static_cast<Half>(x));
}

// A whole number n from -15 to 15, and 2^n. That of -15 is 0.
struct HalfPower {
  float16x8_t n;
  float16x8_t power;
};

// n = round(x * factor).
[[gnu::always_inline]] inline HalfPower nearest_power(float16x8_t x, float factor) {
  // Adding this rounds to an integer, and leaves the biased exponent in the low bits.
  const float16x8_t shift = splat_half(0x1.83Cp10F);
  const float16x8_t shifted = vfmaq_f16(shift, x, splat_half(factor));
  return {vsubq_f16(shifted, shift), as<float16x8_t>(as<uint16x8_t>(shifted) << 10)};
}

[[gnu::always_inline]] inline float16x8_t quadratic(float16x8_t x, float c0, float c1, float c2) {
  return vfmaq_f16(splat_half(c0), vfmaq_f16(splat_half(c1), splat_half(c2), x), x);
}

inline constexpr float half_log2_of_e = 0x1.714p0F;
inline constexpr float half_ln2 = 0x1.63p-1F;
inline constexpr float rest_of_half_ln2 = -0x1.bdp-13F;

// For x <= 0 or NaN. Results below 2^-14.5 are flushed to zero.
[[gnu::always_inline]] inline float16x8_t exp_nonpositive(float16x8_t x) {
  x = vmaxq_f16(x, splat_half(-15 * half_ln2));
  const auto [n, power] = nearest_power(x, half_log2_of_e);
  const float16x8_t r =
      vfmsq_f16(vfmsq_f16(x, n, splat_half(half_ln2)), n, splat_half(rest_of_half_ln2));
  return vfmaq_f16(power, vmulq_f16(power, r), quadratic(r, 1, 0x1.02p-1F, 0x1.56p-3F));
}

// With e = exp(-|x|), that is 1 / (1 + e) above 0 and e / (1 + e) below.
[[gnu::always_inline]] inline float16x8_t sigmoid(float16x8_t x) {
  const float16x8_t one = splat_half(1);
  const float16x8_t e = exp_nonpositive(as<float16x8_t>(as<uint16x8_t>(x) | 0x8000));
  return vdivq_f16(vbslq_f16(vcltzq_f16(x), e, one), vaddq_f16(e, one));
}

// With m = exp(-2|x|) - 1, which does not cancel near 0, its size is that of m / (m + 2).
[[gnu::always_inline]] inline float16x8_t tanh(float16x8_t x) {
  constexpr float rounds_to_one = 0x1.208p2F;
  const float16x8_t size = vminq_f16(vabsq_f16(x), splat_half(rounds_to_one));
  const auto [n, power] = nearest_power(size, -2 * half_log2_of_e);
  const float16x8_t r = vfmaq_f16(size, n, splat_half(half_ln2 / 2));
  const float16x8_t m = vfmaq_f16(vsubq_f16(power, splat_half(1)), vmulq_f16(power, r),
                                  quadratic(r, -2, 0x1.014p1F, -0x1.4ccp0F));
  const float16x8_t quotient = vdivq_f16(m, vaddq_f16(m, splat_half(2)));
  // x keeps only its sign. Given vbslq_f16, GCC 12 copies a register for that.
  asm("bif %0.16b, %1.16b, %2.16b" : "+w"(x) : "w"(quotient), "w"(vdupq_n_u16(0x8000)));
  return x;
}

}  // namespace assay::neon
