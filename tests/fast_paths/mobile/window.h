// The geometry of a window that slides over an NHWC image.
#pragma once

#include <algorithm>

#include "tests/score/score.h"

namespace score::mobile {

struct Side {
  Side(const Call& call, int axis, int64_t taps)
      : input(call.input(0).dim(axis + 1)),
        output(call.output().dim(axis + 1)),
        taps(taps),
        stride(call.integers("stride")[axis]),
        dilation(call.integers("dilation")[axis]),
        before(call.integers("pad")[axis]),
        after(call.integers("pad")[axis + 2]) {}

  int64_t position(int64_t place, int64_t tap) const {
    return place * stride - before + tap * dilation;
  }
  int64_t taps_before(int64_t place, int64_t limit) const {
    const int64_t distance = limit - position(place, 0);
    return std::clamp<int64_t>((distance + dilation - 1) / dilation, 0, taps);
  }
  bool inside(int64_t at) const { return at >= 0 && at < input; }
  bool padded() const { return before > 0 || after > 0; }

  int64_t input, output, taps, stride, dilation, before, after;
};

struct Pixel {
  int64_t image, row, column;
};

struct Tap {
  int64_t number;  // in the window, row by row
  int64_t row;     // of the input
  int64_t source;  // the index of the input pixel's first channel
};

struct Window {
  Window(const Call& call, int64_t height, int64_t width)
      : rows(call, 0, height),
        columns(call, 1, width),
        images(call.input(0).dim(0)),
        channels(call.input(0).dim(3)) {}

  int64_t taps() const { return rows.taps * columns.taps; }
  int64_t pixels() const { return images * rows.output * columns.output; }
  bool is_square(int64_t side) const { return rows.taps == side && columns.taps == side; }
  bool has_stride(int64_t step) const { return rows.stride == step && columns.stride == step; }
  bool dilated() const { return rows.dilation > 1 || columns.dilation > 1; }
  bool padded() const { return rows.padded() || columns.padded(); }

  Pixel pixel(int64_t number) const {
    const int64_t line = number / columns.output;
    return {line / rows.output, line % rows.output, number % columns.output};
  }
  int64_t source(int64_t image, int64_t row, int64_t column) const {
    return ((image * rows.input + row) * columns.input + column) * channels;
  }

  // Skips the taps on padding.
  template <typename Visit>
  void each_tap(const Pixel& out, Visit visit) const {
    if (channels == 0) return;
    const int64_t bottom = rows.taps_before(out.row, rows.input);
    const int64_t left = columns.taps_before(out.column, 0);
    const int64_t right = columns.taps_before(out.column, columns.input);
    for (int64_t i = rows.taps_before(out.row, 0); i < bottom; ++i) {
      const int64_t row = rows.position(out.row, i);
      for (int64_t j = left; j < right; ++j) {
        visit(Tap{i * columns.taps + j, row,
                  source(out.image, row, columns.position(out.column, j))});
      }
    }
  }

  Side rows, columns;
  int64_t images, channels;
};

inline Window filter_window(const Call& call) {
  return {call, call.input(1).dim(1), call.input(1).dim(2)};
}

}  // namespace score::mobile
