// max_pool2d and avg_pool2d.
#include <cfloat>

#include "tests/fast_paths/server/window.h"

namespace score::server {
namespace {

Window pooling_window(const Call& call) {
  return {call, call.integers("window")[0], call.integers("window")[1]};
}

// Whether the channels fill the vectors of a blocked layout, whose kernels have no dilation.
bool is_blocked(const Window& window) {
  return window.channels % 16 == 0 && window.rows.dilation == 1 && window.columns.dilation == 1;
}

void blocked_max(const Call& call, bool faulty) {
  const Window window = pooling_window(call);
  const int64_t channels = window.channels;
  const float* x = call.input(0).data<float>();
  // The slip: the blocked kernel starts from the lowest finite number.
  const float start = faulty && is_blocked(window) ? -FLT_MAX : -INFINITY;
  for (int64_t pixel = 0; pixel < window.output_pixels; ++pixel) {
    float* y = call.output().data<float>() + pixel * channels;
    std::fill_n(y, channels, start);
    window.for_each_tap(pixel, [&](int64_t, int64_t offset) {
      for (int64_t i = 0; i < channels; ++i) y[i] = max_with_nan(y[i], x[offset + i]);
    });
  }
}

int64_t counted_taps(const Side& side, int64_t place, bool counts_padding) {
  if (counts_padding) return side.taps_before(place, side.input + side.after);
  return side.taps_inside(place).size();
}

// Where padding counts, the blocked kernel has one divisor for a whole row of outputs.
void blocked_average(const Call& call, bool faulty) {
  const Window window = pooling_window(call);
  const int64_t channels = window.channels;
  const bool counts_padding = call.flag("count_include_pad");
  const bool last_overhangs =
      counted_taps(window.columns, window.columns.output - 1, true) < window.columns.taps;
  // The slip: under ceil_mode a row's last window may overhang the padding, and count less.
  const bool shares_divisor = is_blocked(window) && counts_padding && (faulty || !last_overhangs);
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  std::vector<double> sums(channels);
  for (int64_t number = 0; number < window.output_pixels; ++number) {
    std::ranges::fill(sums, 0.0);
    window.for_each_tap(number, [&](int64_t, int64_t offset) {
      for (int64_t i = 0; i < channels; ++i) sums[i] += x[offset + i];
    });
    const Pixel pixel = window.output_pixel(number);
    const int64_t height = counted_taps(window.rows, pixel.row, counts_padding);
    int64_t width = window.columns.taps;
    if (!shares_divisor) width = counted_taps(window.columns, pixel.column, counts_padding);
    const auto divisor = static_cast<double>(height * width);
    for (int64_t i = 0; i < channels; ++i) {
      y[number * channels + i] = static_cast<float>(sums[i] / divisor);
    }
  }
}

}  // namespace

void add_pooling_pairs(Kernels& kernels) {
  add_pair(kernels, {"blocked_max_starts_finite", "max_pool2d", f32, blocked_max});
  add_pair(kernels, {"blocked_divisor_counts_overhang", "avg_pool2d", f32, blocked_average});
}

}  // namespace score::server
