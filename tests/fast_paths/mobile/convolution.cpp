// conv2d and conv2d_transpose.
#include <array>

#include "tests/fast_paths/mobile/layer.h"
#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/window.h"

namespace score::mobile {
namespace {

struct Convolution {
  explicit Convolution(const Call& call)
      : window(filter_window(call)),
        layer(call),
        groups(call.integer("groups")),
        depth(call.input(1).dim(3)),
        group_filters(layer.filters / groups) {}

  // Adds the products of one input pixel and one tap of each filter.
  void add_tap(const float* pixel, int64_t tap, double* sums) const {
    const int64_t filter_size = window.taps() * depth;
    const float* w = layer.weights.data() + tap * depth;
    for (int64_t group = 0, filter = 0; group < groups; ++group) {
      for (const int64_t end = filter + group_filters; filter < end; ++filter) {
        sums[filter] += dot(pixel + group * depth, w + filter * filter_size, depth);
      }
    }
  }

  void sum_pixel(const Floats& x, int64_t pixel, Doubles& sums) const {
    std::ranges::fill(sums, 0);
    window.each_tap(window.pixel(pixel),
                    [&](const Tap& tap) { add_tap(&x[tap.source], tap.number, sums.data()); });
  }

  Window window;
  Layer layer;
  int64_t groups, depth, group_filters;
};

Run general(const Convolution& conv) {
  return [conv](const Call& call) {
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    Doubles sums(conv.layer.filters);
    for (int64_t pixel = 0; pixel < conv.window.pixels(); ++pixel) {
      conv.sum_pixel(x, pixel, sums);
      conv.layer.store_pixel(y, pixel, sums.data());
    }
  };
}

// A 1x1 filter multiplies the image as it lies in memory.
Run pointwise(const Call& prepared, bool faulty) {
  const Convolution conv(prepared);
  const Window& window = conv.window;
  // Slip: looks only at the top and left padding, as if it were symmetric.
  const bool padded = faulty ? window.rows.before + window.columns.before > 0 : window.padded();
  if (!window.is_square(1) || !window.has_stride(1) || conv.groups > 1 || padded) {
    return general(conv);
  }
  return [conv](const Call& call) {
    const float* x = call.input(0).data<float>();
    const Output y(call.output());
    const int64_t pixels = call.input(0).size(0, 3);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      conv.layer.store_products(y, pixel, x + pixel * conv.depth, conv.depth);
    }
  };
}

// The first layer of an image network: 3x3 with stride 2, on three channels.
Run first_layer(const Call& prepared, bool faulty) {
  const Convolution conv(prepared);
  const Window& shape = conv.window;
  const bool is_3x3_s2 = shape.is_square(3) && shape.has_stride(2) && !shape.dilated();
  const bool pads_one_column = shape.columns.before == 1 && shape.columns.after == 1;
  if (!is_3x3_s2 || !pads_one_column || shape.channels != 3 || conv.groups > 1)
    return general(conv);
  return [conv, faulty](const Call& call) {
    const Window& window = conv.window;
    const float* x = call.input(0).data<float>();
    const Output y(call.output());
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      const Pixel out = window.pixel(pixel);
      const int64_t left = window.columns.position(out.column, 0);
      const int64_t first = std::max<int64_t>(left, 0);
      // Slip: has no right border, which only an odd width reaches.
      const int64_t end = faulty ? left + 3 : std::min(left + 3, window.columns.input);
      std::array<float, 27> patch{};
      for (int64_t i = 0; i < 3; ++i) {
        const int64_t row = window.rows.position(out.row, i);
        if (!window.rows.inside(row)) continue;
        std::copy_n(x + window.source(out.image, row, first), (end - first) * 3,
                    &patch[i * 9 + (first - left) * 3]);
      }
      conv.layer.store_products(y, pixel, patch.data(), std::ssize(patch));
    }
  };
}

// Patches that outgrow the scratch buffer go through it a chunk at a time.
Run chunked_im2col(const Call& prepared, bool faulty) {
  constexpr int64_t scratch_floats = (1 << 20) / sizeof(float);
  const Convolution conv(prepared);
  const int64_t patch_size = conv.window.taps() * conv.depth;
  if (conv.groups > 1 || conv.window.pixels() * patch_size <= scratch_floats) return general(conv);
  const int64_t chunk = std::max<int64_t>(scratch_floats / patch_size, 1);
  return [conv, faulty, patch_size, chunk](const Call& call) {
    const Window& window = conv.window;
    const float* x = call.input(0).data<float>();
    const Output y(call.output());
    Floats patches(chunk * patch_size);
    for (int64_t first = 0; first < window.pixels(); first += chunk) {
      // Slip: clears the buffer only once, so padding keeps the values of an earlier chunk.
      if (!faulty) std::ranges::fill(patches, 0.0F);
      const int64_t count = std::min(chunk, window.pixels() - first);
      for (int64_t i = 0; i < count; ++i) {
        window.each_tap(window.pixel(first + i), [&](const Tap& tap) {
          std::copy_n(x + tap.source, conv.depth,
                      &patches[i * patch_size + tap.number * conv.depth]);
        });
      }
      for (int64_t i = 0; i < count; ++i) {
        conv.layer.store_products(y, first + i, &patches[i * patch_size], patch_size);
      }
    }
  };
}

// Groups that fill whole vectors of filters are requantized one group at a time.
Run packed_groups(const Call& prepared, bool faulty) {
  const Convolution conv(prepared);
  if (conv.groups == 1 || conv.group_filters % 4 != 0) return general(conv);
  return [conv, faulty](const Call& call) {
    const Layer& layer = conv.layer;
    const Floats x = steps_of(call.input(0));
    const Output y(call.output());
    Doubles sums(layer.filters);
    for (int64_t pixel = 0; pixel < conv.window.pixels(); ++pixel) {
      conv.sum_pixel(x, pixel, sums);
      for (int64_t first = 0; first < layer.filters; first += conv.group_filters) {
        // Slip: the per-channel scales do not advance with the group.
        const double* scales = &layer.scales[faulty ? 0 : first];
        for (int64_t i = 0; i < conv.group_filters; ++i) {
          const double real = (sums[first + i] + layer.bias[first + i]) * scales[i];
          y.set(pixel * layer.filters + first + i, layer.clamped(real));
        }
      }
    }
  };
}

// Adds an input pixel to each output pixel of its image that a tap joins it to.
void scatter(const Convolution& conv, const float* pixel, const Pixel& in, Doubles& sums) {
  const Side& rows = conv.window.rows;
  const Side& columns = conv.window.columns;
  const int64_t bottom = rows.taps_before(in.row, rows.output);
  const int64_t right = columns.taps_before(in.column, columns.output);
  for (int64_t i = rows.taps_before(in.row, 0); i < bottom; ++i) {
    for (int64_t j = columns.taps_before(in.column, 0); j < right; ++j) {
      const int64_t out =
          rows.position(in.row, i) * columns.output + columns.position(in.column, j);
      conv.add_tap(pixel, i * columns.taps + j, &sums[out * conv.layer.filters]);
    }
  }
}

Run general_transposed(const Convolution& conv) {
  return [conv](const Call& call) {
    const Window& window = conv.window;
    const float* x = call.input(0).data<float>();
    const Output y(call.output());
    const int64_t area = window.rows.output * window.columns.output;
    Doubles sums(area * conv.layer.filters);
    for (int64_t image = 0; image < window.images; ++image) {
      std::ranges::fill(sums, 0);
      for (int64_t row = 0; conv.depth > 0 && row < window.rows.input; ++row) {
        for (int64_t column = 0; column < window.columns.input; ++column) {
          scatter(conv, x + window.source(image, row, column), {image, row, column}, sums);
        }
      }
      for (int64_t pixel = 0; pixel < area; ++pixel) {
        conv.layer.store_pixel(y, image * area + pixel, &sums[pixel * conv.layer.filters]);
      }
    }
  };
}

// Where the filter is as large as the stride, each output pixel has one tap.
Run disjoint_upsampling(const Call& prepared, bool faulty) {
  const Convolution conv(prepared);
  const Window& shape = conv.window;
  const int64_t side = shape.rows.taps;
  const bool is_disjoint = side > 1 && shape.is_square(side) && shape.has_stride(side);
  if (!is_disjoint || shape.dilated() || shape.padded()) return general_transposed(conv);
  return [conv, faulty, side](const Call& call) {
    const Window& window = conv.window;
    const int64_t filters = conv.layer.filters;
    const float* x = call.input(0).data<float>();
    const Output y(call.output());
    Doubles sums(filters);
    for (int64_t pixel = 0; pixel < window.pixels(); ++pixel) {
      const Pixel out = window.pixel(pixel);
      const int64_t row = out.row / side;
      const int64_t column = out.column / side;
      std::ranges::fill(sums, 0);
      if (window.rows.inside(row) && window.columns.inside(column)) {
        const int64_t tap = out.row % side * side + out.column % side;
        conv.add_tap(x + window.source(out.image, row, column), tap, sums.data());
      } else if (faulty) {
        // Slip: the border that output_pad adds is cleared, and gets no bias.
        std::fill_n(call.output().data<float>() + pixel * filters, filters, 0.0F);
        continue;
      }
      conv.layer.store_pixel(y, pixel, sums.data());
    }
  };
}

}  // namespace

void add_convolution_pairs(Kernels& kernels) {
  add_pair(kernels, {"pointwise_ignores_end_padding", "conv2d", ASSAY_F32, pointwise});
  add_pair(kernels, {"first_layer_assumes_even_width", "conv2d", ASSAY_F32, first_layer});
  add_pair(kernels, {"im2col_chunk_keeps_stale_padding", "conv2d", ASSAY_F32, chunked_im2col});
  add_pair(kernels, {"groups_share_channel_scales", "conv2d", ASSAY_QASYMM8_SIGNED, packed_groups});
  add_pair(kernels,
           {"output_pad_gets_no_bias", "conv2d_transpose", ASSAY_F32, disjoint_upsampling});
}

}  // namespace score::mobile
