// The register-blocked loops that every microkernel is an instance of.
//
// An Arithmetic has the type Sum (a vector), the constants that microkernel_of() reads, and
//   add_rows(sums, a, b, lanes)   adds to sums[Rows][Vectors], and moves the view `a` past its rows
//   add_tile(sums, a, b, lanes)   the same for a packed tile
// LaneByLane is the usual way to make those.
#pragma once

#include "neon/gemm/microkernel.h"
#include "neon/gemm/results.h"

namespace assay::neon {

template <int Rows, int Vectors>
[[gnu::flatten]] void subtract_row_sums(int32x4_t (&sums)[Rows][Vectors], Strip& strip) {
  int32x4_t zero_points[Vectors];
  unroll<Vectors>(
      [&](int vector) { zero_points[vector] = vld1q_s32(strip.b_zero_points + 4 * vector); });
  unroll<Rows>([&](int row) {
    const uint32x4_t row_sum = uint32x4_t(vld1q_dup_s32(strip.row_sums + row));
    unroll<Vectors>([&](int vector) {
      int32x4_t& sum = sums[row][vector];
      sum = int32x4_t(vmlsq_u32(uint32x4_t(sum), uint32x4_t(zero_points[vector]), row_sum));
    });
  });
  strip.row_sums += Rows;
}

// Does the first Rows rows, and moves the strip past them.
template <typename Arithmetic, bool Packed, int Rows, int Vectors>
[[gnu::flatten]] void multiply_tile(Strip& strip) {
  typename Arithmetic::Sum sums[Rows][Vectors];
  unroll<Rows>([&](auto row) {
    take_into<row_register<Rows, Vectors>(row)>(strip.initial.data, strip.initial.stride,
                                                sums[row]);
  });
  if constexpr (Packed) {
    Arithmetic::add_tile(sums, take_row(strip.a), strip.b, strip.lanes);
  } else {
    Arithmetic::add_rows(sums, strip.a, strip.b, strip.lanes);
  }
  if (strip.finish == nullptr) return store_sums(sums, strip.output);
  if constexpr (is_quantized(Arithmetic::operand)) {
    if (strip.row_sums != nullptr) subtract_row_sums(sums, strip);
    if (strip.multipliers != nullptr) {
      store_by_multipliers(sums, strip.multipliers, *strip.finish, strip.output);
    } else {
      store_by_scales(sums, strip.scales, *strip.finish, strip.output);
    }
  } else {
    store_clamped(sums, *strip.finish, strip.output);
  }
}

// For a strip that has no rows, or from Rows to one less than a whole tile.
template <typename Arithmetic, bool Packed, int Rows, int Vectors>
[[gnu::flatten]] void multiply_lower_tile(Strip& strip) {
  if constexpr (Rows < (Packed ? packed_tile_rows : Arithmetic::tile_rows)) {
    if (strip.rows == Rows) return multiply_tile<Arithmetic, Packed, Rows, Vectors>(strip);
    multiply_lower_tile<Arithmetic, Packed, Rows + 1, Vectors>(strip);
  }
}

// One panel of the strip. A copy field by field, unlike one of the whole, stays in registers.
template <Operand Form>
[[gnu::always_inline]] inline Strip panel_of(const Strip& strip, int64_t index) {
  constexpr int64_t columns = panel_sum_bytes / sum_bytes(Form);
  const int64_t first = index * columns, offset = index * strip.panel_stride;
  const auto from_first = [first](auto* all) { return all == nullptr ? nullptr : all + first; };
  return {.a = {strip.a.data, strip.a.stride},
          .rows = strip.rows,
          .b = strip.b + offset,
          .lanes = strip.lanes,
          .initial = strip.initial.at(0, offset),
          .output = strip.output.at(0, first * result_bytes(Form)),
          .finish = strip.finish,
          .scales = from_first(strip.scales),
          .multipliers = from_first(strip.multipliers),
          .b_zero_points = from_first(strip.b_zero_points),
          .row_sums = strip.row_sums};
}

// Whole tiles, then one lower tile for the rest.
template <typename Arithmetic, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_rows(const Strip& whole) {
  constexpr int rows = Arithmetic::tile_rows;
  order_memory();
  for (int64_t index = 0; index != whole.panels; ++index) {
    Strip strip = panel_of<Arithmetic::operand>(whole, index);
    for (; strip.rows >= rows; strip.rows -= rows) {
      multiply_tile<Arithmetic, false, rows, Vectors>(strip);
    }
    multiply_lower_tile<Arithmetic, false, 1, Vectors>(strip);
  }
}

template <typename Arithmetic, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_tiles(const Strip& whole) {
  order_memory();
  for (int64_t index = 0; index != whole.panels; ++index) {
    Strip strip = panel_of<Arithmetic::operand>(whole, index);
    strip.a.stride *= packed_tile_rows;
    for (; strip.rows >= packed_tile_rows; strip.rows -= packed_tile_rows) {
      multiply_tile<Arithmetic, true, packed_tile_rows, Vectors>(strip);
    }
    if constexpr (Arithmetic::tile_rows == 1)
      multiply_lower_tile<Arithmetic, true, 1, Vectors>(strip);
  }
}

template <typename Arithmetic>
constexpr Microkernel microkernel_of() {
  return {.operand = Arithmetic::operand,
          .lane_size = Arithmetic::lane_size,
          .tile_rows = Arithmetic::tile_rows,
          .columns = panel_sum_bytes / sum_bytes(Arithmetic::operand),
          .fewest_packed_panels = Arithmetic::fewest_packed_panels,
          .loops = {{multiply_rows<Arithmetic, 1>, multiply_rows<Arithmetic, 2>,
                     multiply_rows<Arithmetic, 3>, multiply_rows<Arithmetic, 4>},
                    {multiply_tiles<Arithmetic, 1>, multiply_tiles<Arithmetic, 2>,
                     multiply_tiles<Arithmetic, 3>, multiply_tiles<Arithmetic, 4>}}};
}

}  // namespace assay::neon
