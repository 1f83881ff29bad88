// The loop for a tile of int8 activations. It takes 2 or 4 rows by 8 columns at a time, as a vector
// of integer sums and one of floats for every four of those.
//
// An Arithmetic arranges those sums as it likes, and has
//   levels                                   the form of the weights that it multiplies
//   add(dots, group, weights, activations)   for the columns from 4 * group on, 16 deep
//   ColumnFactors, take_columns<Rows>(next)  the scales or zero points of the columns
//   of_rows<V>(factors), of_columns<V>(factors)   the factor of each sum in vector V
//   exchange(sums)                           between its arrangement and rows, in either direction
#pragma once

#include "neon/lowbit/dot_loops.h"
#include "neon/lowbit/origins.h"

namespace assay::neon {

inline constexpr int64_t half_columns = panel_columns / 2;
inline constexpr int64_t factor_row_bytes = panel_columns * sizeof(float);
inline constexpr int64_t brick_bytes = half_columns * brick_depth;  // as levels

// `weights` and `sums` start at the first of the 8 columns.
template <typename Arithmetic, int Rows, int StepDepth, bool HasZeroPoints>
void multiply_half_tile(WeightStretch weights, QuantizedRows rows, Origin origin, Target sums) {
  constexpr int vectors = 2 * Rows;
  const auto place = [&](int i) {
    return reinterpret_cast<float*>(sums.at(i / 2).data) + i % 2 * 4;
  };
  const auto bytes = [](const void* data) { return static_cast<const std::byte*>(data); };
  const std::byte* row_scales = bytes(rows.scales);
  const std::byte *row_sums = bytes(rows.sums), *column_scales = bytes(weights.scales);
  const std::byte* column_zero_points = bytes(weights.zero_points);
  float32x4_t totals[vectors];
  unroll<vectors>([&](int i) { totals[i] = load4(place(i)); });
  Arithmetic::exchange(totals);
  do {
    int32x4_t dots[vectors];
    origin.start(dots);
    unroll<StepDepth / brick_depth>([&](int) {
      int8x16_t activations[Rows];
      take_into<0>(rows.codes, sizeof activations, activations);
      unroll<2>([&](auto group) {
        int8x16_t levels[4];
        const int64_t step = group == 0 ? 64 : 64 + brick_bytes;  // past the other columns' brick
        take_into<4>(weights.codes, step, levels);
        Arithmetic::add(dots, group, levels, activations);
        Origin::hold(dots);
      });
    });

    float32x4_t products[vectors], of_rows[Rows / 2];
    unroll<vectors>([&](int i) { products[i] = origin.value_of(dots[i]); });
    if constexpr (HasZeroPoints) {
      take_into<0>(row_sums, sizeof of_rows, of_rows);
      const auto zero_points = Arithmetic::template take_columns<Rows>(column_zero_points);
      unroll<vectors>([&](auto i) {
        products[i] = vfmsq_f32(products[i], Arithmetic::template of_columns<i>(zero_points),
                                Arithmetic::template of_rows<i>(of_rows));
      });
    }
    take_into<0>(row_scales, sizeof of_rows, of_rows);
    const auto scales = Arithmetic::template take_columns<Rows>(column_scales);
    unroll<vectors>([&](auto i) {
      const float32x4_t both =
          Arithmetic::template of_columns<i>(scales) * Arithmetic::template of_rows<i>(of_rows);
      totals[i] = vfmaq_f32(totals[i], products[i], both);
    });
  } while (--weights.steps != 0);
  Arithmetic::exchange(totals);
  unroll<vectors>([&](int i) { store4(place(i), totals[i]); });
}

template <typename Arithmetic, int Rows, int StepDepth, bool HasZeroPoints>
[[gnu::flatten]] void multiply_whole_tile(const WeightStretch& stretch, const QuantizedRows& given,
                                          Target sums) {
  order_memory();
  WeightStretch weights = stretch;  // copies, which no store can alias
  const QuantizedRows rows = given;
  const Origin origin(weights.gain_bits);
  // To the second half of a panel, and from there to the next panel.
  int64_t code_step = brick_bytes, factor_step = half_columns;
  const int64_t panel_factors = weights.steps * panel_columns;
  for (int64_t halves = 2 * weights.panels; halves != 0; --halves) {
    multiply_half_tile<Arithmetic, Rows, StepDepth, HasZeroPoints>(weights, rows, origin, sums);
    sums.data += half_columns * sizeof(float);
    weights.codes += code_step;
    weights.scales += factor_step;
    if constexpr (HasZeroPoints) weights.zero_points += factor_step;
    code_step = panel_factors * StepDepth - code_step;
    factor_step = panel_factors - factor_step;
  }
}

template <typename Arithmetic, int StepDepth, bool HasZeroPoints>
constexpr TileLoops tile_loops{
    .whole = multiply_whole_tile<Arithmetic, rows_in_tile, StepDepth, HasZeroPoints>,
    .pair = multiply_whole_tile<Arithmetic, 2, StepDepth, HasZeroPoints>,
    .levels = Arithmetic::levels};

template <typename Arithmetic>
TileLoops tile_loops_of(const WeightForm& form) {
  if (form.step_depth == 16 && form.has_zero_points) return tile_loops<Arithmetic, 16, true>;
  if (form.step_depth == 16) return tile_loops<Arithmetic, 16, false>;
  if (form.has_zero_points) return tile_loops<Arithmetic, 32, true>;
  return tile_loops<Arithmetic, 32, false>;
}

}  // namespace assay::neon
