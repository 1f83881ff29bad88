// Elementary functions of four f32 lanes, over the whole range and with IEEE's special cases. The
// templates also take a Quartet. The polynomials are minimax fits of the function's relative error.
#pragma once

#include "neon/vector/bytes.h"
#include "neon/vector/exp.h"

namespace assay::neon {

inline constexpr float infinity = __builtin_inff();
inline constexpr float not_a_number = __builtin_nanf("");

[[gnu::always_inline]] inline float32x4_t copy_sign(float32x4_t magnitude, float32x4_t sign) {
  return vbslq_f32(vdupq_n_u32(0x80000000), sign, magnitude);
}

// e^x - 1 for |x| <= 20, without cancellation near 0. In that range one part of ln 2 will do.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes exp_minus_one(Lanes x) {
  using Reals = float32x4_t;
  Lanes shifted = polynomial_of<early_registers, exponent_shift, log2_of_e>(x);
  Lanes r = lanewise([](Reals v, Reals n) { return vfmsq_f32(v, n, splat(0x1.62e430p-1F)); }, x,
                     shifted - exponent_shift);
  Lanes curve = polynomial_of<late_registers, 0.5F, 0x1.5554b2p-3F, 0x1.5554c8p-5F, 0x1.12267ap-7F,
                              0x1.6d7222p-10F>(r);
  const auto assemble = [](Reals scale, Reals v, Reals p) {
    return vfmaq_f32(scale - 1.0F, scale, vfmaq_f32(v, v * v, p));
  };
  return lanewise(assemble, power_of_two(shifted), r, curve);
}

// x = 2^exponent * (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
struct Decomposed {
  float32x4_t exponent;
  float32x4_t fraction;
};

// For finite x > 0.
[[gnu::always_inline]] inline Decomposed decompose(float32x4_t x) {
  constexpr int32_t root_half = 0x3F3504F3;
  const uint32x4_t subnormal = vcltq_f32(x, splat(0x1p-126F));
  const int32x4_t bits = as<int32x4_t>(vbslq_f32(subnormal, x * 0x1p23F, x)) - root_half;
  return {vcvtq_f32_s32((bits >> 23) - (as<int32x4_t>(subnormal) & 23)),
          as<float32x4_t>((bits & 0x7FFFFF) + root_half) - 1.0F};
}

// What any logarithm is at 0, below it, and at infinity and NaN; elsewhere `ordinary`.
[[gnu::always_inline]] inline float32x4_t with_log_limits(float32x4_t x, float32x4_t ordinary) {
  const float32x4_t positive = vbslq_f32(vcltq_f32(x, splat(infinity)), ordinary, x);
  const float32x4_t other = vbslq_f32(vceqzq_f32(x), splat(-infinity), splat(not_a_number));
  return vbslq_f32(vcgtzq_f32(x), positive, other);
}

[[gnu::always_inline]] inline float32x4_t log(float32x4_t x) {
  const auto [n, r] = decompose(x);
  const float32x4_t curve =
      polynomial(r, -0x1.fffff4p-2F, 0x1.5556e6p-2F, -0x1.0006eap-2F, 0x1.98daccp-3F,
                 -0x1.52f66cp-3F, 0x1.30c708p-3F, -0x1.278deep-3F, 0x1.703690p-4F);
  return with_log_limits(x, vfmaq_f32(vfmaq_f32(r, r * r, curve), n, splat(0x1.62e430p-1F)));
}

// log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)).
[[gnu::always_inline]] inline float32x4_t log_one_plus(float32x4_t x) {
  const float32x4_t twice = x / vfmaq_f32(splat(1.0F), x, splat(0.5F));
  const float32x4_t s = twice * 0.5F, square = s * s;
  return vfmaq_f32(
      twice, s * square,
      polynomial(square, 0x1.555500p-1F, 0x1.99d294p-2F, 0x1.1eb4bap-2F, 0x1.1efe50p-2F));
}

template <typename Lanes>
[[gnu::always_inline]] inline Lanes sigmoid(Lanes x) {
  using Reals = float32x4_t;
  Lanes small =
      exp_nonpositive(lanewise([](Reals v) { return from_bits(bits_of(v) | 0x80000000); }, x));
  const auto divide = [](Reals v, Reals e) {
    return vbslq_f32(vcltzq_f32(v), e, splat(1.0F)) / (e + 1.0F);
  };
  return lanewise(divide, x, small);
}

template <typename Lanes>
[[gnu::always_inline]] inline Lanes tanh(Lanes x) {
  using Reals = float32x4_t;
  Lanes size = lanewise([](Reals v) { return vminq_f32(vabsq_f32(v), splat(10.0F)); }, x);
  return lanewise([](Reals v, Reals grown) { return copy_sign(grown / (grown + 2.0F), v); }, x,
                  exp_minus_one(size + size));
}

// An odd polynomial below 1; from there 1 - e^p, with p fitted to log(erfc(x)).
[[gnu::always_inline]] inline float32x4_t erf(float32x4_t x) {
  const float32x4_t near =
      x * polynomial(x * x, 0x1.20dd74p+0F, -0x1.81262ep-2F, 0x1.cdfcdep-4F, -0x1.b4d5a0p-6F,
                     0x1.3c3430p-8F, -0x1.f982b2p-12F, -0x1.bf6a28p-16F);
  const float32x4_t past_one = vminq_f32(vabsq_f32(x), splat(4.0F)) - 1.0F;
  const float32x4_t far =
      1.0F - exp_nonpositive(polynomial(past_one, -0x1.d97fc0p+0F, -0x1.51c988p+1F, -0x1.afb474p-1F,
                                        -0x1.51efa8p-5F, 0x1.34e766p-7F, -0x1.7dd2ecp-10F,
                                        0x1.5974dcp-14F));
  return vbslq_f32(vcltzq_f32(past_one), near, copy_sign(far, x));
}

float32x4_t sin(float32x4_t x);
float32x4_t cos(float32x4_t x);
float32x4_t pow(float32x4_t x, float32x4_t y);

}  // namespace assay::neon
