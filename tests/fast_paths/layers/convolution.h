// The general paths of conv2d and conv2d_transpose.
#pragma once

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/window.h"

namespace score::layers {

struct Convolution : Layer {
  explicit Convolution(const Call& call)
      : Layer(call),
        window(call),
        channels(call.input(0).dim(3)),
        groups(call.integer("groups")),
        depth(call.input(1).dim(3)) {}

  const float* input(int64_t pixel) const { return x.data() + pixel * channels; }

  // Adds the channels of one input pixel, through one tap, to an output pixel.
  void add_tap(const float* values, int64_t tap, int64_t output) {
    const int64_t group_filters = filters / groups;
    const int64_t filter_size = window.taps() * depth;
    double* out = &sums[output * filters];
    int64_t filter = 0;
    for (int64_t group = 0; group < groups; ++group, values += depth) {
      for (const int64_t end = filter + group_filters; filter < end; ++filter) {
        out[filter] += dot(values, w.data() + filter * filter_size + tap * depth, depth);
      }
    }
  }

  // Calls `visit(place, tap, pixel)` for each tap that is not on padding.
  template <typename Visit>
  void for_each_tap(Visit visit) const {
    // Without channels there is no term, however large the window.
    if (depth == 0) return;
    window.for_each_patch([&](int64_t place, Pixels pixels) {
      for (int64_t tap = 0; tap < std::ssize(pixels); ++tap) {
        if (pixels[tap] != on_padding) visit(place, tap, pixels[tap]);
      }
    });
  }

  void run_forward() {
    for_each_tap(
        [&](int64_t place, int64_t tap, int64_t pixel) { add_tap(input(pixel), tap, place); });
    finish();
  }

  void run_transposed() {
    for_each_tap(
        [&](int64_t place, int64_t tap, int64_t pixel) { add_tap(input(place), tap, pixel); });
    finish();
  }

  Window window;
  int64_t channels;
  int64_t groups;
  int64_t depth;  // the channels of a group
};

}  // namespace score::layers
