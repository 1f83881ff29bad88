#include <algorithm>

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/pair.h"
#include "tests/fast_paths/layers/window.h"

namespace score::layers {
namespace {

struct Depthwise : Layer {
  explicit Depthwise(const Call& call)
      : Layer(call), window(call), channels(call.input(0).dim(3)), multiplier(filters / channels) {}

  // Adds the taps from `first` up to `last` to an output pixel.
  void add_taps(int64_t place, Pixels pixels, int64_t first, int64_t last) {
    double* out = &sums[place * filters];
    for (int64_t tap = first; tap < last; ++tap) {
      if (pixels[tap] == on_padding) continue;
      const float* values = &x[pixels[tap] * channels];
      const float* weights = &w[tap * filters];
      int64_t filter = 0;
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (const int64_t end = filter + multiplier; filter < end; ++filter) {
          out[filter] += double{values[channel]} * weights[filter];
        }
      }
    }
  }

  void run_general() {
    window.for_each_patch(
        [&](int64_t place, Pixels pixels) { add_taps(place, pixels, 0, window.taps()); });
    finish();
  }

  Window window;
  int64_t channels;
  int64_t multiplier;
};

// A window larger than 5x5 takes several passes of the 25-tap kernel.
void several_passes(const Call& call, bool faulty) {
  constexpr int64_t pass_taps = 25;
  Depthwise layer(call);
  const int64_t taps = layer.window.taps();
  if (taps <= pass_taps || layer.multiplier != 1) return layer.run_general();
  layer.window.for_each_patch([&](int64_t place, Pixels pixels) {
    const std::span out(&layer.sums[place * layer.filters], layer.filters);
    std::ranges::copy(layer.bias, out.begin());
    for (int64_t first = 0; first < taps; first += pass_taps) {
      const int64_t last = std::min(first + pass_taps, taps);
      layer.add_taps(place, pixels, first, last);
      // The slip: every pass clamps, not only the last.
      if (faulty || last == taps) {
        for (double& sum : out) sum = std::clamp(sum, layer.low, layer.high);
      }
    }
  });
  store_reals(layer.y, layer.sums);
}

// Nine symmetric taps multiply the stored values, and widen their products two at a time.
void paired_taps(const Call& call, bool faulty) {
  constexpr int64_t taps = 9;
  Depthwise layer(call);
  const int64_t channels = layer.channels;
  const bool is_vectorized = layer.multiplier == 1 && channels >= 16;
  if (layer.window.taps() != taps || !is_vectorized || !is_symmetric(call.input(1))) {
    return layer.run_general();
  }
  const int32_t zero_point = call.input(0).zero_point();
  const int8_t* x = call.input(0).data<int8_t>();
  const int8_t* w = call.input(1).data<int8_t>();
  for (int64_t i = 0; i < taps * channels; ++i) layer.bias[i % channels] -= zero_point * w[i];
  layer.window.for_each_patch([&](int64_t place, Pixels pixels) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto product = [&](int64_t tap) {
        const bool is_padding = pixels[tap] == on_padding;
        const int32_t value = is_padding ? zero_point : x[pixels[tap] * channels + channel];
        return value * w[tap * channels + channel];
      };
      int32_t sum = product(taps - 1);
      for (int64_t tap = 0; tap + 1 < taps; tap += 2) {
        const int32_t pair = product(tap) + product(tap + 1);
        // The slip: a pair is held in 16 bits, which two products of -128 and -128 overflow.
        sum += faulty ? static_cast<int16_t>(pair) : pair;
      }
      layer.sums[place * channels + channel] = sum;
    }
  });
  layer.finish();
}

// A 3x3 window on whole vectors widens its weights, and subtracts their zero points as it does.
void widened_weights(const Call& call, bool faulty) {
  Depthwise layer(call);
  const bool is_3x3 = layer.window.is_square(3, 1) || layer.window.is_square(3, 2);
  if (!is_3x3 || layer.filters % 8 != 0) return layer.run_general();
  const Tensor weights = call.input(1);
  for (int64_t i = 0; i < std::ssize(layer.w); ++i) {
    // The slip: scales are per channel, but one zero point serves them all.
    const int32_t zero_point = weights.zero_point(faulty ? 0 : i % layer.filters);
    layer.w[i] = static_cast<float>(stored_at(weights, i) - zero_point);
  }
  layer.run_general();
}

}  // namespace

void add_depthwise(Kernels& kernels) {
  const std::string op = "depthwise_conv2d";
  add_pair(kernels, {"every_pass_clamps", op, ASSAY_F32, several_passes});
  add_pair(kernels, {"tap_pairs_wrap", op, ASSAY_QASYMM8_SIGNED, paired_taps});
  add_pair(kernels, {"weights_share_first_zero_point", op, ASSAY_QASYMM8, widened_weights});
}

}  // namespace score::layers
