// depthwise_conv2d.
#include "tests/fast_paths/mobile/layer.h"
#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/window.h"

namespace score::mobile {
namespace {

struct Depthwise {
  explicit Depthwise(const Call& call)
      : window(filter_window(call)), layer(call), multiplier(layer.filters / window.channels) {}

  void add_tap(const float* pixel, int64_t tap, Doubles& sums) const {
    const float* w = &layer.weights[tap * layer.filters];
    for (int64_t channel = 0, filter = 0; channel < window.channels; ++channel) {
      const double value = pixel[channel];
      for (const int64_t end = filter + multiplier; filter < end; ++filter) {
        sums[filter] += value * w[filter];
      }
    }
  }

  // Input rows from `row_end` on count as padding.
  void compute(const Floats& x, const Output& y, int64_t first, int64_t end,
               int64_t row_end) const {
    Doubles sums(layer.filters);
    for (int64_t pixel = first; pixel < end; ++pixel) {
      std::ranges::fill(sums, 0);
      window.each_tap(window.pixel(pixel), [&](const Tap& tap) {
        if (tap.row < row_end) add_tap(&x[tap.source], tap.number, sums);
      });
      layer.store_pixel(y, pixel, sums.data());
    }
  }

  Window window;
  Layer layer;
  int64_t multiplier;
};

Run general(const Depthwise& conv) {
  return [conv](const Call& call) {
    conv.compute(steps_of(call.input(0)), Output(call.output()), 0, conv.window.pixels(),
                 conv.window.rows.input);
  };
}

// A filter past 5x5 takes several passes over a buffer of partial sums.
Run multipass(const Call& prepared, bool faulty) {
  constexpr int64_t pass_taps = 25;
  const Depthwise conv(prepared);
  if (conv.multiplier > 1 || conv.window.taps() <= pass_taps) return general(conv);
  return [conv, faulty](const Call& call) {
    const Layer& layer = conv.layer;
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    Doubles sums;
    for (int64_t pixel = 0; pixel < conv.window.pixels(); ++pixel) {
      sums = layer.bias;
      int64_t pass = 0;
      conv.window.each_tap(conv.window.pixel(pixel), [&](const Tap& tap) {
        // Slip: every pass ends with the activation, not just the last.
        if (faulty && tap.number / pass_taps != pass) {
          for (double& sum : sums) sum = layer.clamped(sum);
        }
        pass = tap.number / pass_taps;
        conv.add_tap(&x[tap.source], tap.number, sums);
      });
      for (int64_t i = 0; i < layer.filters; ++i) {
        y.set(pixel * layer.filters + i, layer.clamped(sums[i]));
      }
    }
  };
}

// 3x3 with strides of 1 or 2, on whole vectors of eight channels.
Run filter_3x3(const Call& prepared, bool faulty) {
  const Depthwise conv(prepared);
  const Window& shape = conv.window;
  const bool has_short_strides = shape.rows.stride <= 2 && shape.columns.stride <= 2;
  const bool fills_vectors = conv.multiplier == 1 && shape.channels % 8 == 0;
  if (!shape.is_square(3) || shape.dilated() || !has_short_strides || !fills_vectors) {
    return general(conv);
  }
  // Slip: the variant is chosen by the horizontal stride, and uses it for rows too.
  const int64_t row_stride = faulty ? shape.columns.stride : shape.rows.stride;
  return [conv, row_stride](const Call& call) {
    const Window& window = conv.window;
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    Doubles sums(window.channels);
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      const Pixel out = window.pixel(pixel);
      std::ranges::fill(sums, 0);
      for (int64_t tap = 0; tap < 9; ++tap) {
        const int64_t row = out.row * row_stride - window.rows.before + tap / 3;
        const int64_t column = window.columns.position(out.column, tap % 3);
        if (!window.rows.inside(row) || !window.columns.inside(column)) continue;
        conv.add_tap(&x[window.source(out.image, row, column)], tap, sums);
      }
      conv.layer.store_pixel(y, pixel, sums.data());
    }
  };
}

// Each thread gets a band of output rows, and the input rows that the band reads.
Run row_bands(const Call& prepared, bool faulty) {
  constexpr int64_t least_band = 4;
  const Depthwise conv(prepared);
  const int64_t bands = std::min<int64_t>(prepared.threads(), conv.window.rows.output / least_band);
  if (bands < 2) return general(conv);
  return [conv, faulty, bands](const Call& call) {
    const Side& rows = conv.window.rows;
    const int64_t width = conv.window.columns.output;
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    // Slip: the rows that a band shares with the next are counted without the dilation.
    const int64_t span = faulty ? rows.taps : (rows.taps - 1) * rows.dilation + 1;
    for (int64_t image = 0; image < conv.window.images; ++image) {
      for (int64_t band = 0; band < bands; ++band) {
        const int64_t top = rows.output * band / bands;
        const int64_t bottom = rows.output * (band + 1) / bands;
        const int64_t first = (image * rows.output + top) * width;
        conv.compute(x, y, first, first + (bottom - top) * width,
                     rows.position(bottom - 1, 0) + span);
      }
    }
  };
}

}  // namespace

void add_depthwise_pairs(Kernels& kernels) {
  const std::string op = "depthwise_conv2d";
  add_pair(kernels, {"multipass_clamps_partial_sums", op, ASSAY_F16, multipass});
  add_pair(kernels, {"filter_3x3_assumes_equal_strides", op, ASSAY_QASYMM8, filter_3x3});
  add_pair(kernels, {"band_halo_ignores_dilation", op, ASSAY_F32, row_bands});
}

}  // namespace score::mobile
