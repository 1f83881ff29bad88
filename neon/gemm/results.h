// From a tile of sums in registers to rows of results. Each function moves `output` past its rows.
#pragma once

#include "neon/gemm/vectors.h"

namespace assay::neon {

// The first register of a row of a tile. Rows fill the last ones, and row -1 suits what comes from
// B.
template <int Rows, int Vectors>
constexpr int row_register(int row) {
  return vector_registers - (Rows - row) * (Vectors + Vectors % 2);
}

template <typename Sum, int Rows, int Vectors>
[[gnu::flatten]] void store_sums(const Sum (&sums)[Rows][Vectors], Target& output) {
  unroll<Rows>([&](auto row) {
    put_from<row_register<Rows, Vectors>(row)>(output.data, output.stride, sums[row]);
  });
}

template <typename Sum, int Rows, int Vectors>
[[gnu::flatten]] void store_clamped(const Sum (&sums)[Rows][Vectors], const Finish& finish,
                                    Target& output) {
  const auto store = [&](auto clamp) {
    unroll<Rows>([&](auto row) {
      Sum results[Vectors];
      unroll<Vectors>([&](int vector) { results[vector] = clamp(sums[row][vector]); });
      put_from<row_register<Rows, Vectors>(row)>(output.data, output.stride, results);
    });
  };
  if (finish.clamps_high) {
    const Sum low = limit<Sum>(finish.low), high = limit<Sum>(finish.high);
    store([&](Sum sum) { return at_most(at_least(sum, low), high); });
  } else if (finish.clamps_low) {
    const Sum low = limit<Sum>(finish.low);
    store([&](Sum sum) { return at_least(sum, low); });
  } else {
    store_sums(sums, output);
  }
}

// The Q8 results of that many vectors of sums.
template <int Vectors>
void put_bytes(Target& output, uint8x16_t bytes) {
  if constexpr (Vectors == 4) {
    put_part(output.data, output.stride, bytes);
  } else if constexpr (Vectors == 2) {
    put_part(output.data, output.stride, vget_low_u8(bytes));
  } else {
    store_bytes(take_row(output), bytes, 4 * Vectors);
  }
}

template <int Rows, int Vectors>
[[gnu::flatten]] void store_by_scales(const int32x4_t (&sums)[Rows][Vectors],
                                      const float* column_scales, const Finish finish,
                                      Target& output) {
  float32x4_t scales[Vectors];
  unroll<Vectors>([&](int vector) { scales[vector] = vld1q_f32(column_scales + 4 * vector); });
  unroll<Rows>([&](int row) {
    const auto steps = [&](int first) {
      const int second = first + 1 < Vectors ? first + 1 : first;
      const int32x4_t two_sums[] = {sums[row][first], sums[row][second]};
      const float32x4_t two_scales[] = {scales[first], scales[second]};
      return to_steps(two_sums, two_scales, finish);
    };
    put_bytes<Vectors>(output, to_stored(steps(0), steps(Vectors > 2 ? 2 : 0), finish));
  });
}

// The sums hold the output's zero point and half a step already, so the product is rounded down.
// It is known to fit 16 bits.
template <int Rows, int Vectors>
[[gnu::flatten]] void store_by_multipliers(const int32x4_t (&sums)[Rows][Vectors],
                                           const int32_t* column_multipliers, const Finish& finish,
                                           Target& output) {
  int32x4_t multipliers[Vectors];
  const auto* next = reinterpret_cast<const std::byte*>(column_multipliers);
  take_into<row_register<Rows, Vectors>(-1)>(next, 0, multipliers);
  int8x16_t bytes[Rows];
  unroll<Rows>([&](int row) {
    const auto scaled = [&](int vector) {
      if (vector >= Vectors) vector = Vectors - 1;
      return int16x8_t(vqdmulhq_s32(sums[row][vector], multipliers[vector]));
    };
    const int8x8_t first = vqmovn_s16(vuzp1q_s16(scaled(0), scaled(1)));
    if constexpr (Vectors > 2) {
      bytes[row] = vqmovn_high_s16(first, vuzp1q_s16(scaled(2), scaled(3)));
    } else {
      bytes[row] = vcombine_s8(first, vdup_n_s8(0));
    }
  });
  if (finish.clamps_low) {
    const int8x16_t low = vld1q_dup_s8(&finish.lowest_byte);
    unroll<Rows>([&](int row) { bytes[row] = vmaxq_s8(bytes[row], low); });
  }
  if (finish.clamps_high) {
    const int8x16_t high = vld1q_dup_s8(&finish.highest_byte);
    unroll<Rows>([&](int row) { bytes[row] = vminq_s8(bytes[row], high); });
  }
  if (finish.is_unsigned) unroll<Rows>([&](int row) { bytes[row] ^= vdupq_n_s8(INT8_MIN); });
  unroll<Rows>([&](int row) { put_bytes<Vectors>(output, uint8x16_t(bytes[row])); });
}

}  // namespace assay::neon
