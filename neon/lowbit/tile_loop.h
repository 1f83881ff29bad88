// The loop for a tile of int8 activations. It takes 4 rows by 8 columns at a time, as 8 vectors of
// integer sums and 8 of floats.
//
// An Arithmetic arranges those sums as it likes, and has
//   add(dots, group, weights, activations)   for the columns from 4 * group on, 16 deep
//   of_rows<V>(factors), of_columns<V>(factors)   the factor of each sum in vector V
//   exchange(sums)                           between its arrangement and rows, in either direction
#pragma once

#include "neon/lowbit/dot_loops.h"

namespace assay::neon {

// `weights` and `sums` start at the first of the 8 columns.
template <typename Arithmetic, int StepDepth>
void multiply_half_tile(WeightStretch weights, QuantizedRows rows, float* sums) {
  const auto place = [&](int i) { return sums + i / 2 * panel_columns + i % 2 * 4; };
  const auto take_factors = [](const float*& next, float32x4_t(&factors)[2]) {
    load_vectors(next, factors);
    advance(next, panel_columns);
  };
  float32x4_t totals[8];
  unroll<8>([&](int i) { totals[i] = load4(place(i)); });
  Arithmetic::exchange(totals);
  do {
    int32x4_t dots[8] = {};
    unroll<StepDepth / brick_depth>([&](int) {
      int8x16_t activations[4];
      take_vectors(rows.codes, activations);
      unroll<2>([&](auto group) {
        int8x16_t levels[4];
        load_vectors(weights.codes, levels);
        advance(weights.codes, group == 0 ? 64 : 64 + 128);  // past the other columns' brick
        Arithmetic::add(dots, group, levels, activations);
      });
    });

    float32x4_t products[8], of_rows[2], of_columns[2];
    take_vectors(rows.factors, of_rows);
    const float32x4_t row_scales = in_register(of_rows[0]), row_sums = of_rows[1];
    unroll<8>([&](int i) { products[i] = vcvtq_f32_s32(dots[i]); });
    if (weights.zero_points != nullptr) {
      take_factors(weights.zero_points, of_columns);
      unroll<8>([&](auto i) {
        products[i] = vfmsq_f32(products[i], Arithmetic::template of_columns<i>(of_columns),
                                Arithmetic::template of_rows<i>(row_sums));
      });
    }
    take_factors(weights.scales, of_columns);
    unroll<8>([&](auto i) {
      const float32x4_t scales = Arithmetic::template of_columns<i>(of_columns) *
                                 Arithmetic::template of_rows<i>(row_scales);
      totals[i] = vfmaq_f32(totals[i], products[i], scales);
    });
  } while (--weights.steps != 0);
  Arithmetic::exchange(totals);
  unroll<8>([&](int i) { store4(place(i), totals[i]); });
}

template <typename Arithmetic, int StepDepth>
[[gnu::flatten]] void multiply_whole_tile(const WeightStretch& stretch, QuantizedRows rows,
                                          float* sums) {
  WeightStretch weights = stretch;
  for (int64_t column = 0; column < panel_columns; column += 8) {
    multiply_half_tile<Arithmetic, StepDepth>(weights, rows, sums + column);
    weights.codes += 128;
    weights.scales += 8;
    if (weights.zero_points != nullptr) weights.zero_points += 8;
  }
}

template <typename Arithmetic>
DotLoop tile_loop_of(int64_t step_depth) {
  if (step_depth == 16) return multiply_whole_tile<Arithmetic, 16>;
  return multiply_whole_tile<Arithmetic, 32>;
}

}  // namespace assay::neon
