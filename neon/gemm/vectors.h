// Short arrays of vectors that stay in registers, and the steps that finish a sum.
#pragma once

#include <arm_neon.h>

#include <utility>

#include "neon/gemm/operand.h"
#include "neon/vector/bytes.h"
#include "neon/vector/consecutive.h"

namespace assay::neon {

template <typename Body, int... Index>
[[gnu::flatten]] void call_each([[maybe_unused]] Body body, std::integer_sequence<int, Index...>) {
  (body(std::integral_constant<int, Index>()), ...);
}

// Calls body(i) for each constant i in [0, Count). In a function marked gnu::flatten, arrays that
// are indexed only so live in registers; GCC acts on `#pragma GCC unroll` too late for that.
template <int Count, typename Body>
[[gnu::flatten]] void unroll(Body body) {
  call_each(body, std::make_integer_sequence<int, Count>());
}

// Hides where a pointer came from, so that the compiler advances it in its load (post-index)
// instead of computing each address anew.
// Count is a parameter, or else a call with any other integer would go to std::advance.
template <typename T, typename Count>
[[gnu::always_inline]] inline void advance(T*& pointer, Count elements) {
  pointer += elements;
  asm("" : "+r"(pointer));
}

// Keeps a vector whole. GCC would otherwise load each lane that a multiplication uses on its own.
template <typename Vector>
[[gnu::always_inline]] inline Vector in_register(Vector vector) {
  asm("" : "+w"(vector));
  return vector;
}

// The first row, which the view then leaves behind.
template <typename Byte>
[[gnu::always_inline]] inline Byte* take_row(RowView<Byte>& rows) {
  Byte* const first = rows.data;
  advance(rows.data, rows.stride);
  return first;
}

// Consecutive vectors, four to an instruction where there are that many.
template <typename Vector, int Count>
void load_vectors(const void* source, Vector (&vectors)[Count]) {
  const auto* bytes = static_cast<const uint8_t*>(source);
  if constexpr (Count % 4 == 0) {
    unroll<Count / 4>([&](int group) {
      const uint8x16x4_t four = vld1q_u8_x4(bytes + 64 * group);
      unroll<4>([&](int i) { vectors[4 * group + i] = Vector(four.val[i]); });
    });
  } else {
    unroll<Count>([&](int i) { vectors[i] = load_vector<Vector>(bytes + 16 * i); });
  }
}

// Unlike the x2 types of arm_neon.h, this does not ask for neighbouring registers.
template <typename Vector>
struct Pair {
  Vector val[2];
};

// A limit of a clamp, in every lane. Rounding is monotonic, so clamping to the rounded limits is
// rounding the clamped value.
template <typename Floats>
[[gnu::always_inline]] inline Floats limit(const float& real) {
  if constexpr (std::is_same_v<Floats, float32x4_t>) {
    return vdupq_n_f32(real);
  } else {
    return vdupq_n_f16(static_cast<float16_t>(real));
  }
}

// FMAX and FMIN keep a NaN.
[[gnu::always_inline]] inline float32x4_t at_least(float32x4_t x, float32x4_t low) {
  return vmaxq_f32(x, low);
}
[[gnu::always_inline]] inline float32x4_t at_most(float32x4_t x, float32x4_t high) {
  return vminq_f32(x, high);
}
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
[[gnu::always_inline]] inline float16x8_t at_least(float16x8_t x, float16x8_t low) {
  return vmaxq_f16(x, low);
}
[[gnu::always_inline]] inline float16x8_t at_most(float16x8_t x, float16x8_t high) {
  return vminq_f16(x, high);
}
#endif

[[gnu::always_inline]] inline float32x4_t clamped(float32x4_t x, const Finish& finish) {
  return at_most(at_least(x, splat(finish.low)), splat(finish.high));
}

// round(sum * scale), clamped, for eight sums.
[[gnu::always_inline]] inline int16x8_t to_steps(const int32x4_t* sums, const float32x4_t* scales,
                                                 const Finish& finish) {
  const auto scaled = [&](int i) { return vcvtnq_s32_f32(vcvtq_f32_s32(sums[i]) * scales[i]); };
  const int16x8_t steps = vqmovn_high_s32(vqmovn_s32(scaled(0)), scaled(1));
  return vminq_s16(vmaxq_s16(steps, vdupq_n_s16(finish.lowest_step)),
                   vdupq_n_s16(finish.highest_step));
}

// Clamped steps need no saturation, so one wrapping addition serves signed and unsigned outputs.
[[gnu::always_inline]] inline uint8x8_t to_stored(int16x8_t steps, const Finish& finish) {
  return vadd_u8(vmovn_u16(uint16x8_t(steps)), vdup_n_u8(finish.zero_point));
}
[[gnu::always_inline]] inline uint8x16_t to_stored(int16x8_t first, int16x8_t second,
                                                   const Finish& finish) {
  return vuzp1q_u8(uint8x16_t(first), uint8x16_t(second)) + vdupq_n_u8(finish.zero_point);
}

}  // namespace assay::neon
