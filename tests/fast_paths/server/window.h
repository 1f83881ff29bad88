// The geometry of a window along the height or the width of an image.
#pragma once

#include "tests/fast_paths/server/common.h"

namespace score::server {

struct Side {
  // `side` is 0 for the height and 1 for the width.
  Side(const Call& call, int side, int64_t tap_count)
      : input(call.input(0).dim(side + 1)),
        output(call.output().dim(side + 1)),
        taps(tap_count),
        stride(call.integers("stride")[side]),
        dilation(call.integers("dilation")[side]),
        before(call.integers("pad")[side]),
        after(call.integers("pad")[side + 2]) {}

  bool is_padded() const { return before > 0 || after > 0; }
  bool contains(int64_t position) const { return position >= 0 && position < input; }
  int64_t position(int64_t place, int64_t tap) const {
    return place * stride + tap * dilation - before;
  }
  int64_t taps_before(int64_t place, int64_t limit) const {
    return std::clamp<int64_t>(divide_up(limit - position(place, 0), dilation), 0, taps);
  }
  Range taps_inside(int64_t place) const {
    return {taps_before(place, 0), taps_before(place, input)};
  }

  int64_t input, output, taps, stride, dilation, before, after;
};

struct Pixel {
  int64_t image, row, column;
};

struct Window {
  Window(const Call& call, int64_t height, int64_t width)
      : rows(call, 0, height),
        columns(call, 1, width),
        channels(call.input(0).dim(3)),
        output_pixels(call.output().size(0, 3)) {}

  Pixel output_pixel(int64_t number) const {
    const int64_t line = number / columns.output;
    return {line / rows.output, line % rows.output, number % columns.output};
  }

  int64_t input_offset(int64_t image, int64_t row, int64_t column) const {
    return ((image * rows.input + row) * columns.input + column) * channels;
  }

  // Calls visit(tap, input offset) for each tap of an output pixel that is not on padding.
  template <typename Visit>
  void for_each_tap(int64_t number, Visit visit) const {
    const Pixel pixel = output_pixel(number);
    const Range down = rows.taps_inside(pixel.row);
    const Range across = columns.taps_inside(pixel.column);
    for (int64_t i = down.begin; i < down.end; ++i) {
      const int64_t row = rows.position(pixel.row, i);
      for (int64_t j = across.begin; j < across.end; ++j) {
        const int64_t column = columns.position(pixel.column, j);
        visit(i * columns.taps + j, input_offset(pixel.image, row, column));
      }
    }
  }

  Side rows, columns;
  int64_t channels, output_pixels;
};

}  // namespace score::server
