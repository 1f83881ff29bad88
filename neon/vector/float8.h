// Sixteen 8-bit floats to and from f32 lanes.
#pragma once

#include "neon/kernel.h"
#include "neon/vector/bytes.h"

namespace assay::neon {

inline constexpr uint64_t float8_dtypes = dtypes(ASSAY_F8E4M3, ASSAY_F8E5M2);
inline constexpr uint64_t any_float_dtypes = float_dtypes | float8_dtypes;

// It has no infinities: what is too large saturates.
struct Float8E4M3 {
  static constexpr int mantissa_bits = 3;
  static constexpr int bias = 7;
  static constexpr uint8_t overflow_code = 0x7E;
  uint8_t bits;
};
struct Float8E5M2 {
  static constexpr int mantissa_bits = 2;
  static constexpr int bias = 15;
  static constexpr uint8_t overflow_code = 0x7C;
  uint8_t bits;
};

[[gnu::always_inline]] inline float32x4x4_t widen_halves(uint16x8_t low, uint16x8_t high) {
  const auto first = as<float16x8_t>(low), second = as<float16x8_t>(high);
  return {{vcvt_f32_f16(vget_low_f16(first)), vcvt_high_f32_f16(first),
           vcvt_f32_f16(vget_low_f16(second)), vcvt_high_f32_f16(second)}};
}

// These are the upper bytes of f16 numbers.
[[gnu::always_inline]] inline float32x4x4_t load16(const Float8E5M2* source) {
  const auto codes = load_vector<uint8x16_t>(source);
  return widen_halves(vshll_n_u8(vget_low_u8(codes), 8), vshll_high_n_u8(codes, 8));
}

// Read as an f16 whose exponent has a leading zero, a code is 2^8 times too small, subnormal or
// not.
[[gnu::always_inline]] inline float32x4x4_t load16(const Float8E4M3* source) {
  const auto codes = load_vector<uint8x16_t>(source);
  const uint8x16_t is_nan = vceqq_u8(codes | 0x80, vdupq_n_u8(0xFF));
  const uint8x16_t upper = (as<uint8x16_t>(as<int8x16_t>(codes) >> 1) & 0xBF) | is_nan;
  const uint8x16_t lower = codes << 7;
  const float32x4x4_t small = widen_halves(as<uint16x8_t>(vzip1q_u8(lower, upper)),
                                           as<uint16x8_t>(vzip2q_u8(lower, upper)));
  return {{small.val[0] * 256, small.val[1] * 256, small.val[2] * 256, small.val[3] * 256}};
}

// Rounds to nearest even, and gives a code in the low byte of each lane.
template <typename Float8>
[[gnu::always_inline]] inline uint32x4_t to_float8(float32x4_t x) {
  constexpr int dropped = 23 - Float8::mantissa_bits;
  constexpr uint32_t rebias = (127 - Float8::bias) << Float8::mantissa_bits;
  constexpr float least_normal = 1.0F / (1 << (Float8::bias - 1));
  constexpr float subnormals_in_one = (1 << Float8::mantissa_bits) / least_normal;

  const float32x4_t size = vabsq_f32(x);
  const uint32x4_t bits = bits_of(size);
  const uint32x4_t below_half = vdupq_n_u32((1U << (dropped - 1)) - 1);
  const uint32x4_t normal = ((bits + below_half + ((bits >> dropped) & 1)) >> dropped) - rebias;
  const uint32x4_t subnormal = vcvtnq_u32_f32(size * subnormals_in_one);
  uint32x4_t code = vbslq_u32(vcltq_f32(size, splat(least_normal)), subnormal, normal);
  code = vminq_u32(code, vdupq_n_u32(Float8::overflow_code));
  code = vornq_u32(code, vceqq_f32(x, x));  // all ones is a NaN in both formats
  return vsliq_n_u32(code, bits_of(x) >> 31, 7);
}

template <typename Float8>
[[gnu::always_inline]] inline void store16(Float8* target, const float32x4x4_t& x) {
  const auto pair = [&](int first) {
    return as<uint8x16_t>(vuzp1q_u16(as<uint16x8_t>(to_float8<Float8>(x.val[first])),
                                     as<uint16x8_t>(to_float8<Float8>(x.val[first + 1]))));
  };
  store_vector(target, vuzp1q_u8(pair(0), pair(2)));
}

}  // namespace assay::neon
