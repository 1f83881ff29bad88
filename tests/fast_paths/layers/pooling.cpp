#include <algorithm>
#include <bit>
#include <cfenv>

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/pair.h"
#include "tests/fast_paths/layers/window.h"

namespace score::layers {
namespace {

// Folds each window of `x` into its output, with `combine(so_far, value)`.
template <typename Result, typename Value, typename Combine>
std::vector<Result> fold(const Window& window, const Value* x, int64_t channels, Result identity,
                         Combine combine) {
  const Slide& rows = window.rows;
  const Slide& columns = window.columns;
  std::vector<Result> results(window.places() * channels, identity);
  window.for_each_place([&](int64_t place, int64_t image, int64_t row, int64_t column) {
    Result* out = &results[place * channels];
    const int64_t bottom = rows.taps_before(row, rows.side);
    const int64_t left = columns.taps_before(column, 0);
    const int64_t right = columns.taps_before(column, columns.side);
    for (int64_t tap_y = rows.taps_before(row, 0); tap_y < bottom; ++tap_y) {
      for (int64_t tap_x = left; tap_x < right; ++tap_x) {
        const int64_t pixel =
            window.pixel(image, rows.position(row, tap_y), columns.position(column, tap_x));
        const Value* values = x + pixel * channels;
        for (int64_t i = 0; i < channels; ++i) out[i] = combine(out[i], values[i]);
      }
    }
  });
  return results;
}

Floats maxima(const Window& window, const Tensor& x) {
  return fold(window, load(x).data(), x.dim(3), -INFINITY,
              [](float a, float b) { return max_with_nan(a, b); });
}

void general_maximum(const Call& call) {
  store(call.output(), maxima(Window(call), call.input(0)));
}

// `divisor(slide, place)` is the factor that one axis gives to a window's divisor.
template <typename Divisor>
void average(const Call& call, Divisor divisor) {
  const Window window(call);
  const Tensor x = call.input(0);
  const int64_t channels = x.dim(3);
  Sums sums = fold(window, centred(x).data(), channels, 0.0, std::plus<double>());
  window.for_each_place([&](int64_t place, int64_t, int64_t row, int64_t column) {
    const int64_t count = divisor(window.rows, row) * divisor(window.columns, column);
    const double factor = x.scale() / static_cast<double>(count);
    for (int64_t i = 0; i < channels; ++i) sums[place * channels + i] *= factor;
  });
  store_reals(call.output(), sums);
}

void general_average(const Call& call) {
  average(call, [with_padding = call.flag("count_include_pad")](const Slide& slide, int64_t place) {
    if (with_padding) return slide.taps_before(place, slide.side + slide.after);
    return slide.taps_before(place, slide.side) - slide.taps_before(place, 0);
  });
}

// Whole vectors of f16 are compared as integers, by a core that has no f16 arithmetic.
void integer_maximum(const Call& call, bool faulty) {
  constexpr int16_t magnitude_bits = 0x7FFF;
  constexpr int16_t infinity_bits = 0x7C00;
  const Tensor x = call.input(0);
  if (x.dim(3) % 8 != 0) return general_maximum(call);
  // Maps a float's bits to an integer of the same order, and back.
  const auto ordered = [](int16_t bits) {
    return static_cast<int16_t>(bits < 0 ? bits ^ magnitude_bits : bits);
  };
  const auto combine = [=](int16_t best, int16_t bits) {
    // The slip: NaNs are left to the order, which puts those with a sign bit below -inf.
    if (!faulty && (bits & magnitude_bits) > infinity_bits) return magnitude_bits;
    return std::max(best, ordered(bits));
  };
  const auto keys = fold(Window(call), x.data<int16_t>(), x.dim(3), int16_t{INT16_MIN}, combine);
  std::ranges::transform(keys, call.output().data<int16_t>(), ordered);
}

// The maxima along one row and channel. `ring` queues the positions that may yet be a maximum.
void slide_queue(const Slide& slide, const float* x, float* y, int64_t step,
                 std::vector<int64_t>& ring) {
  const size_t mask = ring.size() - 1;
  size_t head = 0;
  size_t tail = 0;
  int64_t next = 0;
  for (int64_t place = 0; place < slide.places; ++place) {
    const int64_t first = slide.position(place, 0);
    const int64_t last = std::min(first + slide.taps, slide.side);
    while (head != tail && ring[head] < first) head = (head + 1) & mask;
    for (next = std::max(next, first); next < last; ++next) {
      const float value = x[next * step];
      while (head != tail && (std::isnan(value) || x[ring[(tail - 1) & mask] * step] <= value)) {
        tail = (tail - 1) & mask;
      }
      ring[tail] = next;
      tail = (tail + 1) & mask;
    }
    y[place * step] = x[ring[head] * step];
  }
}

// Wide windows that overlap take the maxima of their columns, then slide a queue along those.
void queued_maximum(const Call& call, bool faulty) {
  Window window(call);
  const Slide across = window.columns;
  const bool overlaps = across.stride < across.taps && across.dilation == 1;
  if (across.taps < 8 || across.taps > across.side || !overlaps) return general_maximum(call);
  window.columns = {.side = across.side,
                    .places = across.side,
                    .taps = 1,
                    .stride = 1,
                    .dilation = 1,
                    .before = 0,
                    .after = 0};
  const Floats of_columns = maxima(window, call.input(0));
  // The slip: there is no spare slot, so a ring that falling values have filled looks empty.
  std::vector<int64_t> ring(std::bit_ceil(static_cast<size_t>(across.taps + (faulty ? 0 : 1))));
  const int64_t channels = call.input(0).dim(3);
  float* y = call.output().data<float>();
  for (int64_t row = 0; row < window.images * window.rows.places; ++row) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      slide_queue(across, &of_columns[row * across.side * channels + channel],
                  y + row * across.places * channels + channel, channels, ring);
    }
  }
}

// A 3x3 window with stride 2 that counts its padding has a constant divisor.
void constant_divisor(const Call& call, bool faulty) {
  // The slip: under ceil_mode the last window may overhang the padding, and that does not count.
  const bool is_constant = call.flag("count_include_pad") && (faulty || !call.flag("ceil_mode"));
  if (!Window(call).is_square(3, 2) || !is_constant) return general_average(call);
  average(call, [](const Slide& slide, int64_t) { return slide.taps; });
}

// A global average that keeps its quantization rounds halves up: it adds 0.5 and converts downward.
void global_average(const Call& call, bool faulty) {
  const Window window(call);
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const bool is_global = window.rows.taps == window.rows.side &&
                         window.columns.taps == window.columns.side && window.rows.dilation == 1 &&
                         window.columns.dilation == 1;
  const bool requantizes = x.scale() != y.scale() || x.zero_point() != y.zero_point();
  if (!is_global || window.is_padded() || requantizes) return general_average(call);
  const Sums sums = fold(window, x.data<uint8_t>(), x.dim(3), 0.0, std::plus<double>());
  const auto count = static_cast<double>(window.taps());
  const auto convert = [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      y.data<uint8_t>()[i] = static_cast<uint8_t>(std::lrint(sums[i] / count + 0.5));
    }
  };
  const int mode = std::fegetround();
  std::fesetround(FE_DOWNWARD);
  const size_t body = sums.size() / 16 * 16;
  convert(0, body);
  // The slip: with no tail to do, it returns before the rounding mode is restored.
  if (faulty && body == sums.size()) return;
  convert(body, sums.size());
  std::fesetround(mode);
}

}  // namespace

void add_pooling(Kernels& kernels) {
  add_pair(kernels, {"integer_order_loses_negative_nan", "max_pool2d", ASSAY_F16, integer_maximum});
  add_pair(kernels, {"full_queue_looks_empty", "max_pool2d", ASSAY_F32, queued_maximum});
  add_pair(kernels,
           {"constant_divisor_counts_overhang", "avg_pool2d", ASSAY_F32, constant_divisor});
  add_pair(kernels, {"global_leaves_rounding_mode", "avg_pool2d", ASSAY_QASYMM8, global_average});
}

}  // namespace score::layers
