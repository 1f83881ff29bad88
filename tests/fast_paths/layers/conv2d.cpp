#include <algorithm>

#include "tests/fast_paths/layers/convolution.h"
#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

// A 1x1 convolution is a product of the image as it lies.
void pointwise(const Call& call, bool faulty) {
  Convolution layer(call);
  const Window& window = layer.window;
  // The slip: only the padding at the top and the left is looked at.
  const bool is_padded =
      faulty ? window.rows.before > 0 || window.columns.before > 0 : window.is_padded();
  if (!window.is_square(1, 1) || layer.groups != 1 || is_padded) return layer.run_forward();
  const int64_t pixels = call.input(0).size(0, 3);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) layer.add_tap(layer.input(pixel), 0, pixel);
  layer.finish();
}

// The first layer of an image model.
void require_stem(const Call& call) {
  const Window window(call);
  require(window.is_square(3, 2), "not a 3x3 window with stride 2");
  require(call.input(0).dim(3) == 3 && call.integer("groups") == 1, "not an RGB image");
  require(std::ranges::max(call.integers("pad")) <= 1, "padding of more than a pixel");
}

void stem(const Call& call, bool faulty) {
  Convolution layer(call);
  // The slip: one padding serves both axes, though "same" pads an odd side and an even one apart.
  if (faulty) layer.window.columns.before = layer.window.rows.before;
  layer.run_forward();
}

// Patches are copied out for a product, as many at a time as fit a buffer of 1 MiB.
void chunked_patches(const Call& call, bool faulty) {
  constexpr int64_t buffer_floats = 1 << 18;
  Convolution layer(call);
  const int64_t depth = layer.depth;
  if (layer.groups != 1 || layer.window.taps() == 1 || depth < 8) return layer.run_forward();
  const int64_t patch_size = layer.window.taps() * depth;
  const int64_t chunk = std::clamp<int64_t>(buffer_floats / patch_size, 1, layer.window.places());
  Floats buffer(chunk * patch_size);
  layer.window.for_each_patch([&](int64_t place, Pixels pixels) {
    float* patch = &buffer[place % chunk * patch_size];
    for (int64_t tap = 0; tap < std::ssize(pixels); ++tap) {
      if (pixels[tap] != on_padding) {
        std::copy_n(layer.input(pixels[tap]), depth, patch + tap * depth);
      } else if (!faulty) {
        // The slip omits this, and trusts zeros that only the first chunk finds.
        std::fill_n(patch + tap * depth, depth, 0);
      }
    }
    double* out = &layer.sums[place * layer.filters];
    for (int64_t filter = 0; filter < layer.filters; ++filter) {
      out[filter] = dot(patch, &layer.w[filter * patch_size], patch_size);
    }
  });
  layer.finish();
}

// A padded 3x3 window on whole vectors points its outer taps at a pixel of zero points.
void indirect_padding(const Call& call, bool faulty) {
  Convolution layer(call);
  const bool is_vectorized = layer.depth > 0 && layer.depth % 16 == 0;
  if (!layer.window.is_square(3, 1) || !layer.window.is_padded() || !is_vectorized) {
    return layer.run_forward();
  }
  const auto zero_point = static_cast<float>(call.input(0).zero_point());
  // The slip: the pixel is kept between calls, and holds the zero point of the one that grew it.
  static thread_local Floats kept;
  Floats fresh;
  Floats& stored = faulty ? kept : fresh;
  if (std::ssize(stored) < layer.channels) stored.assign(layer.channels, zero_point);
  Floats padding(layer.channels);
  for (int64_t i = 0; i < layer.channels; ++i) padding[i] = stored[i] - zero_point;
  layer.window.for_each_patch([&](int64_t place, Pixels pixels) {
    for (int64_t tap = 0; tap < std::ssize(pixels); ++tap) {
      const bool is_padding = pixels[tap] == on_padding;
      layer.add_tap(is_padding ? padding.data() : layer.input(pixels[tap]), tap, place);
    }
  });
  layer.finish();
}

// Groups of whole vectors of filters are packed, each with its scales.
void packed_groups(const Call& call, bool faulty) {
  Convolution layer(call);
  const int64_t group_filters = layer.filters / layer.groups;
  if (layer.groups == 1 || group_filters % 4 != 0) return layer.run_forward();
  Sums packed(layer.filters);
  for (int64_t first = 0; first < layer.filters; first += group_filters) {
    // The slip: the source does not advance, so every group gets the scales of the first.
    std::copy_n(&layer.scales[faulty ? 0 : first], group_filters, &packed[first]);
  }
  layer.scales = packed;
  layer.run_forward();
}

}  // namespace

void add_conv2d(Kernels& kernels) {
  const std::string op = "conv2d";
  add_pair(kernels, {"pointwise_ignores_end_padding", op, ASSAY_F32, pointwise});
  add_pair(kernels, {"stem_pads_left_as_top", op, ASSAY_F32, stem, require_stem});
  add_pair(kernels, {"patch_chunks_keep_stale_padding", op, ASSAY_F32, chunked_patches});
  add_pair(kernels, {"padding_keeps_old_zero_point", op, ASSAY_QASYMM8, indirect_padding});
  add_pair(kernels, {"groups_share_first_scales", op, ASSAY_QASYMM8_SIGNED, packed_groups});
}

}  // namespace score::layers
