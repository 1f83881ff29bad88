// A window that slides over an NHWC image.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "tests/score/score.h"

namespace score::layers {

// The window along the height or the width.
struct Slide {
  int64_t position(int64_t place, int64_t tap) const {
    return place * stride + tap * dilation - before;
  }
  bool inside(int64_t position) const { return position >= 0 && position < side; }
  int64_t taps_before(int64_t place, int64_t limit) const {
    return std::clamp<int64_t>((limit - position(place, 0) + dilation - 1) / dilation, 0, taps);
  }
  bool is(int64_t tap_count, int64_t step) const {
    return taps == tap_count && stride == step && dilation == 1;
  }
  bool is_padded() const { return before > 0 || after > 0; }

  int64_t side;
  int64_t places;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;
};

// For each tap, the number of the pixel under it, or `on_padding`.
using Pixels = std::span<const int64_t>;
inline constexpr int64_t on_padding = -1;

// The window of a transposed convolution slides over y, and takes a place for each pixel of x.
struct Window {
  explicit Window(const Call& call)
      : images(call.input(0).dim(0)), rows(slide(call, 0)), columns(slide(call, 1)) {}

  int64_t taps() const { return rows.taps * columns.taps; }
  int64_t places() const { return images * rows.places * columns.places; }
  bool is_square(int64_t side, int64_t stride) const {
    return rows.is(side, stride) && columns.is(side, stride);
  }
  bool is_padded() const { return rows.is_padded() || columns.is_padded(); }

  // Calls `visit(place, image, row, column)` for each place in turn.
  template <typename Visit>
  void for_each_place(Visit visit) const {
    int64_t place = 0;
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t row = 0; row < rows.places; ++row) {
        for (int64_t column = 0; column < columns.places; ++column) {
          visit(place++, image, row, column);
        }
      }
    }
  }

  // Calls `visit(place, pixels)` for each place in turn.
  template <typename Visit>
  void for_each_patch(Visit visit) const {
    std::vector<int64_t> pixels(taps());
    for_each_place([&](int64_t place, int64_t image, int64_t row, int64_t column) {
      int64_t* next = pixels.data();
      for (int64_t tap_y = 0; tap_y < rows.taps; ++tap_y) {
        const int64_t y = rows.position(row, tap_y);
        for (int64_t tap_x = 0; tap_x < columns.taps; ++tap_x) {
          const int64_t x = columns.position(column, tap_x);
          *next++ = rows.inside(y) && columns.inside(x) ? pixel(image, y, x) : on_padding;
        }
      }
      visit(place, Pixels(pixels));
    });
  }

  int64_t pixel(int64_t image, int64_t y, int64_t x) const {
    return (image * rows.side + y) * columns.side + x;
  }

  int64_t images;
  Slide rows;
  Slide columns;

 private:
  static Slide slide(const Call& call, int axis) {
    const bool transposed = call.op() == "conv2d_transpose";
    const bool has_weights = call.input_count() > 1;
    const int64_t input = call.input(0).dim(axis + 1);
    const int64_t output = call.output().dim(axis + 1);
    return {.side = transposed ? output : input,
            .places = transposed ? input : output,
            .taps = has_weights ? call.input(1).dim(axis + 1) : call.integers("window")[axis],
            .stride = call.integers("stride")[axis],
            .dilation = call.integers("dilation")[axis],
            .before = call.integers("pad")[axis],
            .after = call.integers("pad")[axis + 2]};
  }
};

}  // namespace score::layers
