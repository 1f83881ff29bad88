// max_pool2d and avg_pool2d.
#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/values.h"
#include "tests/fast_paths/mobile/window.h"

namespace score::mobile {
namespace {

Window pool_window(const Call& call) {
  return {call, call.integers("window")[0], call.integers("window")[1]};
}

void raise_to(int8_t* best, const int8_t* pixel, int64_t channels) {
  for (int64_t i = 0; i < channels; ++i) best[i] = std::max(best[i], pixel[i]);
}

Run general_max(const Window& window) {
  return [window](const Call& call) {
    const int8_t* x = call.input(0).data<int8_t>();
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      int8_t* best = call.output().data<int8_t>() + pixel * window.channels;
      std::fill_n(best, window.channels, INT8_MIN);
      window.each_tap(window.pixel(pixel),
                      [&](const Tap& tap) { raise_to(best, x + tap.source, window.channels); });
    }
  };
}

// A first pass of nine taps, then passes of eight. Taps on padding repeat the border.
Run multipass_max(const Call& prepared, bool faulty) {
  constexpr int64_t first_pass = 9;
  constexpr int64_t later_pass = 8;
  require(same_quantization(prepared.input(0), prepared.output()), "does not requantize");
  const Window window = pool_window(prepared);
  const bool fits =
      window.rows.taps <= window.rows.input && window.columns.taps <= window.columns.input;
  if (window.taps() <= first_pass || window.channels < 16 || window.dilated() || !fits) {
    return general_max(window);
  }
  // Slip: the count of later passes is rounded down, which suits 5x5 and 7x7.
  const int64_t passes = (window.taps() - first_pass + (faulty ? 0 : later_pass - 1)) / later_pass;
  const int64_t taps = std::min(window.taps(), first_pass + passes * later_pass);
  return [window, taps](const Call& call) {
    const auto nearest = [](const Side& side, int64_t place, int64_t tap) {
      return std::clamp<int64_t>(side.position(place, tap), 0, side.input - 1);
    };
    const int8_t* x = call.input(0).data<int8_t>();
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      const Pixel out = window.pixel(pixel);
      int8_t* best = call.output().data<int8_t>() + pixel * window.channels;
      std::fill_n(best, window.channels, INT8_MIN);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t row = nearest(window.rows, out.row, tap / window.columns.taps);
        const int64_t column = nearest(window.columns, out.column, tap % window.columns.taps);
        raise_to(best, x + window.source(out.image, row, column), window.channels);
      }
    }
  };
}

int64_t taps_inside(const Side& side, int64_t place) {
  return side.taps_before(place, side.input) - side.taps_before(place, 0);
}

int64_t taps_with_padding(const Side& side, int64_t place) {
  return side.taps_before(place, side.input + side.after);
}

// A window's divisor is the product of `count` for its two sides.
Run average(const Window& window, int64_t (*count)(const Side&, int64_t)) {
  return [window, count](const Call& call) {
    const Floats x = steps_of(call.input(0));
    const double scale = call.input(0).scale();
    const Output y(call.output());
    Doubles sums(window.channels);
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      const Pixel out = window.pixel(pixel);
      std::ranges::fill(sums, 0);
      window.each_tap(out, [&](const Tap& tap) {
        for (int64_t i = 0; i < window.channels; ++i) sums[i] += x[tap.source + i];
      });
      const auto divisor =
          static_cast<double>(count(window.rows, out.row) * count(window.columns, out.column));
      for (int64_t i = 0; i < window.channels; ++i) {
        y.set(pixel * window.channels + i, sums[i] * scale / divisor);
      }
    }
  };
}

Run general_average(const Call& call) {
  return average(pool_window(call),
                 call.flag("count_include_pad") ? taps_with_padding : taps_inside);
}

// Where padding counts, a 3x3 window needs no table of divisors.
Run constant_divisor(const Call& prepared, bool faulty) {
  const Window window = pool_window(prepared);
  // Slip: forgets that the overhang of ceil_mode is not padding, and does not count.
  const bool overhangs = !faulty && prepared.flag("ceil_mode");
  if (!window.is_square(3) || !prepared.flag("count_include_pad") || overhangs) {
    return general_average(prepared);
  }
  return average(window, [](const Side& side, int64_t) { return side.taps; });
}

// Global pooling adds bytes in 16-bit lanes.
Run global_average(const Call& prepared, bool faulty) {
  const Window window = pool_window(prepared);
  const bool is_global = window.rows.taps == window.rows.input &&
                         window.columns.taps == window.columns.input && !window.padded() &&
                         !window.dilated();
  if (!is_global || window.channels < 8) return general_average(prepared);
  const int64_t area = window.taps();
  // Slip: widens the lanes only at the end, though they are sure to hold just 257 bytes.
  const int64_t block = faulty ? area : 256;
  return [images = window.images, channels = window.channels, area, block](const Call& call) {
    const uint8_t* x = call.input(0).data<uint8_t>();
    const double scale = call.input(0).scale();
    const int32_t zero_point = call.input(0).zero_point();
    const Output y(call.output());
    std::vector<uint16_t> lanes(channels);
    Doubles sums(channels);
    for (int64_t image = 0; image < images; ++image) {
      std::ranges::fill(sums, 0);
      for (int64_t first = 0; first < area; first += block) {
        std::ranges::fill(lanes, 0);
        for (int64_t left = std::min(block, area - first); left > 0; --left, x += channels) {
          for (int64_t i = 0; i < channels; ++i) lanes[i] += x[i];
        }
        for (int64_t i = 0; i < channels; ++i) sums[i] += lanes[i];
      }
      for (int64_t i = 0; i < channels; ++i) {
        y.set(image * channels + i, (sums[i] / static_cast<double>(area) - zero_point) * scale);
      }
    }
  };
}

}  // namespace

void add_pooling_pairs(Kernels& kernels) {
  add_pair(kernels,
           {"partial_last_pass_dropped", "max_pool2d", ASSAY_QASYMM8_SIGNED, multipass_max});
  add_pair(kernels,
           {"constant_divisor_counts_overhang", "avg_pool2d", ASSAY_F32, constant_divisor});
  add_pair(kernels, {"global_sum_overflows_16_bits", "avg_pool2d", ASSAY_QASYMM8, global_average});
}

}  // namespace score::mobile
