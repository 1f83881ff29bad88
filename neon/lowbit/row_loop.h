// The loop for one row of int8 activations, which unpacks the weights in registers.
//
// An Arithmetic has the type Sum, which starts as zeros and stands for four columns, and
//   add(sum, weights, activations)   for four vectors of a brick and 16 activations
//   total(sum)                       as a vector
#pragma once

#include "neon/lowbit/dot_loops.h"

namespace assay::neon {

template <int GainBits>
float32x4_t without_gain(int32x4_t sum) {
  if constexpr (GainBits == 0) {
    return vcvtq_f32_s32(sum);
  } else {
    return vcvtq_n_f32_s32(sum, GainBits);
  }
}

// The dot product of a step is below 2^24, and so is what an integer zero point takes from it. So
// f32 holds both exactly, and the first rounding is that of the scales.
template <typename Arithmetic, Packing Kind, int StepDepth>
[[gnu::flatten]] void multiply_row(const WeightStretch& stretch, QuantizedRows row, float* sums) {
  WeightStretch weights = stretch;
  const int8x16_t table = vld1q_s8(weights.table);
  float32x4_t totals[4];
  unroll<4>([&](int i) { totals[i] = load4(sums + 4 * i); });
  do {
    typename Arithmetic::Sum dots[4] = {};
    int8x16_t activations[StepDepth / brick_depth];
    take_vectors(row.codes, activations);
    unroll<2 * StepDepth / brick_depth>([&](int index) {
      const Brick<Kind> brick(weights.codes);
      unroll<2>([&](auto half) {
        int8x16_t levels[4];
        unroll<4>([&](auto i) { levels[i] = brick.template amplified<4 * half + i>(table); });
        auto& dot = dots[2 * (index % 2) + half];
        dot = Arithmetic::add(dot, levels, activations[index / 2]);
      });
    });

    const float32x2_t scale_and_sum = in_register(vld1_f32(row.factors));
    advance(row.factors, 2);
    float32x4_t products[4], factors[4];
    unroll<4>([&](int i) {
      products[i] = without_gain<Brick<Kind>::gain_bits>(Arithmetic::total(dots[i]));
    });
    if (weights.zero_points != nullptr) {
      take_vectors(weights.zero_points, factors);
      unroll<4>(
          [&](int i) { products[i] = vfmsq_lane_f32(products[i], factors[i], scale_and_sum, 1); });
    }
    take_vectors(weights.scales, factors);
    unroll<4>([&](int i) {
      totals[i] = vfmaq_f32(totals[i], products[i], vmulq_lane_f32(factors[i], scale_and_sum, 0));
    });
  } while (--weights.steps != 0);
  store_vectors(sums, totals);
}

template <typename Arithmetic>
DotLoop row_loop_of(Packing packing, int64_t step_depth) {
  return with_packing(packing, [=](auto kind) -> DotLoop {
    if (step_depth == 16) return multiply_row<Arithmetic, kind(), 16>;
    return multiply_row<Arithmetic, kind(), 32>;
  });
}

}  // namespace assay::neon
