// The loops for one row of int8 activations, which unpack the weights in registers.
//
// An Arithmetic<Kind, StepDepth> has the type Sum, which stands for four columns, and
//   start(sums)                      for a step
//   hold(sums)                       in their registers
//   add(sum, weights, activations)   for four vectors of a brick and 16 activations
//   value_of(sum)                    as floats, without the gain
#pragma once

#include <algorithm>
#include <stdexcept>

#include "neon/lowbit/dot_loops.h"
#include "neon/vector/consecutive.h"

namespace assay::neon {

// The product of a step is below 2^24, and so is what an integer zero point takes from it. So f32
// holds both exactly, and the first rounding is that of the scales.
template <template <Packing, int> typename Arithmetic, Packing Kind, int StepDepth,
          bool HasZeroPoints>
class RowProduct {
  using Dots = Arithmetic<Kind, StepDepth>;
  using Columns = float32x4_t[4];

 public:
  explicit RowProduct(const PackedStretch& run)
      : weights_(run.weights), table_(vld1q_s8(run.table)) {}

  [[gnu::flatten]] void add_steps(QuantizedRows row, Columns& totals) {
    int64_t left = weights_.steps;
    do {
      Columns zero_points, products, scales;
      multiply_step(row, products);
      if constexpr (HasZeroPoints) {
        take_vectors(weights_.zero_points, zero_points);
        subtract(row, zero_points, products);
      }
      const float32x2_t row_scale = take_pair(row.scales);
      take_vectors(weights_.scales, scales);
      unroll<4>([&](int i) {
        totals[i] = vfmaq_f32(totals[i], products[i], vmulq_lane_f32(scales[i], row_scale, 0));
      });
    } while (--left != 0);
  }

  // The weights' scales are applied once for each group.
  [[gnu::flatten]] void add_groups(QuantizedRows row, const PackedStretch& run, Columns& totals) {
    int64_t left = weights_.steps;
    for (int64_t steps = run.first_group_steps; steps != 0;
         steps = std::min(run.group_steps, left)) {
      left -= steps;
      Columns zero_points, products, scales, of_group;
      unroll<4>([&](int i) { of_group[i] = splat(0); });
      if constexpr (HasZeroPoints) take_vectors(weights_.zero_points, zero_points);
      do {
        multiply_step(row, products);
        if constexpr (HasZeroPoints) subtract(row, zero_points, products);
        const float32x2_t row_scale = take_pair(row.scales);
        unroll<4>(
            [&](int i) { of_group[i] = vfmaq_lane_f32(of_group[i], products[i], row_scale, 0); });
      } while (--steps != 0);
      take_vectors(weights_.scales, scales);
      unroll<4>([&](int i) { totals[i] = vfmaq_f32(totals[i], of_group[i], scales[i]); });
    }
  }

 private:
  static float32x2_t take_pair(const float*& next) {
    const float32x2_t pair = in_register(vld1_f32(next));
    advance(next, 2);
    return pair;
  }

  [[gnu::flatten]] void multiply_step(QuantizedRows& row, Columns& products) {
    typename Dots::Sum sums[4];
    dots_.start(sums);
    int8x16_t activations[StepDepth / brick_depth];
    take_into<0>(row.codes, sizeof activations, activations);
    const std::byte* codes = weights_.codes;
    const int8x16_t table = table_;
    unroll<2 * StepDepth / brick_depth>([&](int index) {
      const Brick<Kind> brick(codes);
      unroll<2>([&](auto half) {
        int8x16_t levels[4];
        unroll<4>([&](auto i) { levels[i] = brick.template amplified<4 * half + i>(table); });
        auto& sum = sums[2 * (index % 2) + half];
        sum = Dots::add(sum, levels, activations[index / 2]);
      });
      Dots::hold(sums);
    });
    weights_.codes = codes;
    const Dots dots = dots_;
    unroll<4>([&](int i) { products[i] = dots.value_of(sums[i]); });
  }

  [[gnu::flatten]] static void subtract(QuantizedRows& row, const Columns& zero_points,
                                        Columns& products) {
    const float32x2_t sum = take_pair(row.sums);
    unroll<4>([&](int i) { products[i] = vfmsq_lane_f32(products[i], zero_points[i], sum, 0); });
  }

  WeightStretch weights_;  // whose pointers move on, into the next panel
  int8x16_t table_;
  Dots dots_;
};

template <template <Packing, int> typename Arithmetic, Packing Kind, int StepDepth,
          bool HasZeroPoints, bool HasLongGroups>
[[gnu::flatten]] void multiply_row(const PackedStretch& stretch, const QuantizedRows& given,
                                   float* sums) {
  order_memory();
  const PackedStretch run = stretch;  // copies, which no store can alias
  const QuantizedRows row = given;
  RowProduct<Arithmetic, Kind, StepDepth, HasZeroPoints> product(run);
  for (int64_t left = run.weights.panels; left != 0; --left, sums += panel_columns) {
    float32x4_t totals[4];
    unroll<4>([&](int i) { totals[i] = load4(sums + 4 * i); });
    if constexpr (HasLongGroups) {
      product.add_groups(row, run, totals);
    } else {
      product.add_steps(row, totals);
    }
    store_vectors(sums, totals);
  }
}

template <template <Packing, int> typename Arithmetic, Packing Kind, bool HasZeroPoints>
RowLoop row_loop_by_groups(const WeightForm& form) {
  if (form.step_depth == 16) return multiply_row<Arithmetic, Kind, 16, HasZeroPoints, false>;
  if (form.has_long_groups) return multiply_row<Arithmetic, Kind, 32, HasZeroPoints, true>;
  return multiply_row<Arithmetic, Kind, 32, HasZeroPoints, false>;
}

// Only the packings of plain integers meet zero points and long groups.
template <template <Packing, int> typename Arithmetic>
RowLoop row_loop_of(const WeightForm& form) {
  return with_packing(form.packing, [&](auto kind) -> RowLoop {
    if constexpr (holds_plain_integers(kind())) {
      if (form.has_zero_points) return row_loop_by_groups<Arithmetic, kind(), true>(form);
      return row_loop_by_groups<Arithmetic, kind(), false>(form);
    } else {
      if (form.has_zero_points || form.has_long_groups) throw std::logic_error("no such loop");
      if (form.step_depth == 16) return multiply_row<Arithmetic, kind(), 16, false, false>;
      return multiply_row<Arithmetic, kind(), 32, false, false>;
    }
  });
}

}  // namespace assay::neon
