// The depthwise inner loops: the pixels of a tile share each vector of weights, and under the usual
// windows each vector of inputs too. As in gemm/lane_by_lane.h, no lambda captures another.
//
// An Arithmetic has the types Sum and Vector, the constants operand, band_rows and vectors (that a
// group's inputs or weights fill, for one tap of a band), and
//   take_column(rows, step, column)   reads those inputs, and moves the rows on
//   multiply_add(sums, column, weights)
#pragma once

#include <algorithm>

#include "neon/gemm/results.h"
#include "neon/window/depthwise_line.h"

namespace assay::neon {

// The sums of one group of channels, in some pixels.
template <typename Arithmetic, int Pixels>
class DepthwiseSums {
 public:
  using Column = typename Arithmetic::Vector[Arithmetic::vectors];
  using Rows = const std::byte * [Arithmetic::band_rows];

  [[gnu::flatten]] explicit DepthwiseSums(const std::byte* bias) {
    unroll<Pixels>([&](auto pixel) { take_into<register_of(pixel)>(bias, 0, sums_[pixel]); });
  }

  // One band of a window that is Width wide. `padded` has a bit for each column in the padding.
  template <int Width, int Stride>
  [[gnu::flatten]] void add_shared(Rows& rows, int64_t step, const std::byte*& weights,
                                   uint32_t padded, const int8_t* padding) {
    constexpr int columns = (Pixels - 1) * Stride + Width;
    Column taps[Width];
    unroll<Width>([&](auto tap) { take_into<2 + 2 * tap>(weights, sizeof(Column), taps[tap]); });
    unroll<columns>([&](auto index) {
      constexpr bool is_outer = index < Width / 2 || index >= columns - Width / 2;
      Column column;
      if (is_outer && (padded >> index & 1) != 0) {
        unroll<Arithmetic::band_rows>([&](int row) { rows[row] += step; });
        if constexpr (!multiplies_padding) return;
        fill(column, padding);
      } else {
        Arithmetic::take_column(rows, step, column);
      }
      add_column<index, Stride>(column, taps);
    });
  }

  // One tap of a band, whose inputs start at `rows`.
  [[gnu::flatten]] void add_tap(const Rows& rows, int64_t step, const std::byte*& weights) {
    Column tap, column;
    Rows next;
    unroll<Arithmetic::band_rows>([&](int row) { next[row] = rows[row]; });
    take_into<2>(weights, sizeof(Column), tap);
    unroll<Pixels>([&](auto pixel) {
      Arithmetic::take_column(next, step, column);
      add<pixel>(column, tap);
    });
  }

  [[gnu::flatten]] void add_padding(int64_t taps, const std::byte*& weights,
                                    const int8_t* padding) {
    if constexpr (multiplies_padding) {
      Column tap, column;
      fill(column, padding);
      for (; taps != 0; --taps) {
        take_into<2>(weights, sizeof(Column), tap);
        unroll<Pixels>([&](auto pixel) { add<pixel>(column, tap); });
      }
    } else {
      weights += taps * sizeof(Column);
    }
  }

  [[gnu::flatten]] void store(const DepthwiseLine& line, const std::byte* factors,
                              Target output) const {
    if constexpr (!is_quantized(Arithmetic::operand)) {
      store_clamped(sums_, *line.finish, output);
    } else if (line.has_multipliers) {
      store_by_multipliers(sums_, reinterpret_cast<const int32_t*>(factors), *line.finish, output);
    } else {
      store_by_scales(sums_, reinterpret_cast<const float*>(factors), *line.finish, output);
    }
  }

 private:
  static constexpr bool multiplies_padding = Arithmetic::operand == Operand::s8;
  static constexpr int register_of(int pixel) { return row_register<Pixels, 2>(pixel); }

  static void fill(Column& column, const int8_t* padding) {
    if constexpr (multiplies_padding) column[0] = column[1] = vld1q_dup_s8(padding);
  }

  template <int Pixel>
  [[gnu::flatten]] void add(const Column& column, const Column& tap) {
    Arithmetic::multiply_add(sums_[Pixel], column, tap);
    hold_in<register_of(Pixel)>(sums_[Pixel]);
  }

  template <int Index, int Stride, int Width>
  [[gnu::flatten]] void add_column(const Column& column, const Column (&taps)[Width]) {
    unroll<Pixels>([&](auto pixel) {
      constexpr int tap = Index - pixel * Stride;
      if constexpr (tap >= 0 && tap < Width) add<pixel>(column, taps[tap]);
    });
  }

  typename Arithmetic::Sum sums_[Pixels][2];
};

// Width is 0 for the general loop.
template <typename Arithmetic, int Width, int Stride, int Pixels>
[[gnu::flatten, gnu::noinline]] void depthwise_tile(const DepthwiseLine& given_line,
                                                    const DepthwiseTile& given_tile) {
  using Sums = DepthwiseSums<Arithmetic, Pixels>;
  constexpr Operand operand = Arithmetic::operand;
  constexpr int64_t group_size = depthwise_sum_bytes / sum_bytes(operand);
  constexpr int columns = (Pixels - 1) * Stride + Width;
  order_memory();
  const DepthwiseLine line = given_line;  // copies, which no store can alias
  const DepthwiseTile tile = given_tile;
  const auto padded = static_cast<uint32_t>(
      Width == 0 ? 0 : ((1 << tile.before) - 1) | -(1 << (columns - tile.after)));
  const std::byte* const* const last_rows = line.inputs + line.bands * Arithmetic::band_rows;

  for (int64_t repeat = 0; repeat != tile.repeats; ++repeat) {
    int64_t input = line.input_offset + tile.input + repeat * Pixels * tile.input_step;
    Target output = Target{line.output + tile.output, tile.output_step}.at(repeat * Pixels);
    const std::byte* group = line.weights;
    const std::byte* const last_group = group + line.groups * line.group_bytes;
    do {
      Sums sums(group);
      const std::byte* weights = group + line.first_tap;
      for (const auto* band = line.inputs; band != last_rows; band += Arithmetic::band_rows) {
        typename Sums::Rows rows;
        unroll<Arithmetic::band_rows>([&](int row) { rows[row] = band[row] + input; });
        if constexpr (Width != 0) {
          sums.template add_shared<Width, Stride>(rows, line.tap_step, weights, padded,
                                                  &given_line.padding);
        } else {
          sums.add_padding(tile.before, weights, &given_line.padding);
          unroll<Arithmetic::band_rows>([&](int row) { rows[row] += tile.before * line.tap_step; });
          for (int64_t taps = line.width - tile.before - tile.after; taps != 0; --taps) {
            sums.add_tap(rows, tile.input_step, weights);
            unroll<Arithmetic::band_rows>([&](int row) { rows[row] += line.tap_step; });
          }
          sums.add_padding(tile.after, weights, &given_line.padding);
        }
      }
      sums.store(line, group + depthwise_sum_bytes, output);
      input += group_size * operand_bytes(operand);
      output.data += group_size * result_bytes(operand);
      group += line.group_bytes;
    } while (group != last_group);
  }
}

template <typename Arithmetic, int Width, int Stride, int Pixels>
constexpr DepthwiseLoops::Loop depthwise_loop() {
  // For a column, with the rows that it is made of.
  constexpr int input_registers = Arithmetic::band_rows + 1;
  if constexpr (input_registers + 2 * std::max(Width, 1) + 2 * Pixels > vector_registers) {
    return nullptr;
  } else {
    return depthwise_tile<Arithmetic, Width, Stride, Pixels>;
  }
}

template <typename Arithmetic, int Width, int Stride>
constexpr DepthwiseLoops::Window depthwise_window() {
  DepthwiseLoops::Window window{Width, Stride, {}};
  [&]<size_t... Size>(std::index_sequence<Size...>) {
    ((window.loops[Size] =
          depthwise_loop<Arithmetic, Width, Stride, depthwise_tile_pixels[Size]>()),
     ...);
  }(std::make_index_sequence<std::size(depthwise_tile_pixels)>());
  return window;
}

template <typename Arithmetic>
constexpr DepthwiseLoops depthwise_loops_of() {
  return {.operand = Arithmetic::operand,
          .band_rows = Arithmetic::band_rows,
          .tap_bytes = 16 * Arithmetic::vectors,
          .general = depthwise_window<Arithmetic, 0, 0>(),
          .sharing = {depthwise_window<Arithmetic, 3, 1>(), depthwise_window<Arithmetic, 3, 2>(),
                      depthwise_window<Arithmetic, 5, 1>(), depthwise_window<Arithmetic, 5, 2>(),
                      depthwise_window<Arithmetic, 7, 1>()}};
}

// What the Arithmetics share whose inputs are multiplied as they are loaded.
template <typename Lanes, int Vectors>
struct PlainColumns {
  using Vector = Lanes;
  static constexpr int band_rows = 1;
  static constexpr int vectors = Vectors;

  static void take_column(const std::byte* (&rows)[1], int64_t step, Vector (&column)[Vectors]) {
    take_into<0>(rows[0], step, column);
  }
};

}  // namespace assay::neon
