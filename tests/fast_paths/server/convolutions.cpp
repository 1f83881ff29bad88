// conv2d, conv2d_transpose and depthwise_conv2d.
#include <numeric>

#include "tests/fast_paths/server/layer.h"
#include "tests/fast_paths/server/window.h"

namespace score::server {
namespace {

struct Convolution : Window {
  explicit Convolution(const Call& call)
      : Window(call, call.input(1).dim(1), call.input(1).dim(2)),
        taps(rows.taps * columns.taps),
        filters(call.output().dim(3)),
        groups(call.integer("groups")),
        depth(call.input(1).dim(3)) {}

  // Adds what one tap on one input pixel gives to each filter's sum.
  template <typename Sum, typename Value>
  void add_tap(const Value* pixel, const Value* w, int64_t tap, Sum* sums) const {
    const int64_t group_filters = filters / groups;
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t first = group * group_filters;
      for (int64_t filter = first; filter < first + group_filters; ++filter) {
        sums[filter] += dot<Sum>(pixel + group * depth, w + (filter * taps + tap) * depth, depth);
      }
    }
  }

  template <typename Sum, typename Value>
  void add_window(const Value* x, const Value* w, int64_t pixel, Sum* sums) const {
    for_each_tap(pixel, [&](int64_t tap, int64_t offset) { add_tap(x + offset, w, tap, sums); });
  }

  // Finishes each output pixel from what add_terms(pixel, sums) adds to zeros.
  template <typename Sum, typename Epilogue, typename AddTerms>
  void compute(const Epilogue& epilogue, AddTerms add_terms) const {
    std::vector<Sum> sums(filters);
    for (int64_t pixel = 0; pixel < output_pixels; ++pixel) {
      std::ranges::fill(sums, Sum{0});
      if (depth > 0) add_terms(pixel, sums.data());
      for (int64_t filter = 0; filter < filters; ++filter) {
        epilogue.write(pixel * filters + filter, filter, sums[filter]);
      }
    }
  }

  bool is_padded() const { return rows.is_padded() || columns.is_padded(); }

  int64_t taps, filters, groups, depth;
};

void direct(const Call& call, const Convolution& conv) {
  const float* x = call.input(0).data<float>();
  const float* w = call.input(1).data<float>();
  conv.compute<float>(FloatEpilogue(call),
                      [&](int64_t pixel, float* sums) { conv.add_window(x, w, pixel, sums); });
}

// A strided 1x1 convolution is a product over the pixels that it picks.
void strided_pointwise(const Call& call, bool faulty) {
  const Convolution conv(call);
  if (conv.taps != 1 || conv.is_padded() || conv.rows.stride != 2 || conv.columns.stride != 2) {
    return direct(call, conv);
  }
  const float* x = call.input(0).data<float>();
  const float* w = call.input(1).data<float>();
  // The slip: an image is taken to be twice as high as its output, which an odd one is not.
  const int64_t image_rows = faulty ? 2 * conv.rows.output : conv.rows.input;
  conv.compute<float>(FloatEpilogue(call), [&](int64_t number, float* sums) {
    const Pixel pixel = conv.output_pixel(number);
    const int64_t row = pixel.image * image_rows + 2 * pixel.row;
    conv.add_tap(x + conv.input_offset(0, row, 2 * pixel.column), w, 0, sums);
  });
}

// Patches are gathered into a workspace that fits the cache, and is used over and over.
void tiled_im2col(const Call& call, bool faulty) {
  const Convolution conv(call);
  if (conv.groups != 1 || conv.taps == 1 || conv.depth < 8) return direct(call, conv);
  constexpr int64_t workspace_floats = 1 << 16;
  const int64_t patch_size = conv.taps * conv.depth;
  const int64_t tile = std::clamp<int64_t>(workspace_floats / patch_size, 1, conv.output_pixels);
  const float* x = call.input(0).data<float>();
  const float* w = call.input(1).data<float>();
  Floats workspace(tile * patch_size);
  conv.compute<float>(FloatEpilogue(call), [&](int64_t pixel, float* sums) {
    float* patch = workspace.data() + pixel % tile * patch_size;
    // The slip: the workspace is cleared only once, so later tiles find old values as padding.
    if (!faulty) std::fill_n(patch, patch_size, 0.0F);
    conv.for_each_tap(pixel, [&](int64_t tap, int64_t offset) {
      std::copy_n(x + offset, conv.depth, patch + tap * conv.depth);
    });
    for (int64_t filter = 0; filter < conv.filters; ++filter) {
      sums[filter] = dot<float>(patch, w + filter * patch_size, patch_size);
    }
  });
}

// Stored values are multiplied four at a time, and the zero point is taken out through the sums of
// the weights that are not on padding.
void border_compensation(const Call& call, bool faulty) {
  const Convolution conv(call);
  const Integers w = load_centred(call.input(1));
  const QuantizedEpilogue epilogue(call);
  if (conv.depth == 0 || conv.depth % 4 != 0 || !is_symmetric(call.input(1))) {
    const Integers x = load_centred(call.input(0));
    return conv.compute<int64_t>(epilogue, [&](int64_t pixel, int64_t* sums) {
      conv.add_window(x.data(), w.data(), pixel, sums);
    });
  }
  const Integers x = load_stored(call.input(0));
  Sizes excess(conv.filters * conv.taps);
  for (int64_t line = 0; line < std::ssize(excess); ++line) {
    const int32_t* first = w.data() + line * conv.depth;
    excess[line] =
        call.input(0).zero_point() * std::accumulate(first, first + conv.depth, int64_t{0});
  }
  conv.compute<int64_t>(epilogue, [&](int64_t number, int64_t* sums) {
    conv.add_window(x.data(), w.data(), number, sums);
    const Pixel pixel = conv.output_pixel(number);
    Range down = conv.rows.taps_inside(pixel.row);
    const Range across = conv.columns.taps_inside(pixel.column);
    // The slip: the rows above the image are counted as taps, whatever the dilation.
    if (faulty) down.begin = std::max<int64_t>(-conv.rows.position(pixel.row, 0), 0);
    for (int64_t filter = 0; filter < conv.filters; ++filter) {
      for (int64_t i = down.begin; i < down.end; ++i) {
        const int64_t* row = excess.data() + filter * conv.taps + i * conv.columns.taps;
        for (int64_t j = across.begin; j < across.end; ++j) sums[filter] -= row[j];
      }
    }
  });
}

// The input position that a tap of a transposed convolution takes to `place`, or -1.
int64_t source_of(const Side& side, int64_t place, int64_t tap) {
  const int64_t distance = place + side.before - tap * side.dilation;
  if (distance % side.stride != 0 || !side.contains(distance / side.stride)) return -1;
  return distance / side.stride;
}

void direct_transposed(const Call& call, const Convolution& conv) {
  const float* x = call.input(0).data<float>();
  const float* w = call.input(1).data<float>();
  conv.compute<float>(FloatEpilogue(call), [&](int64_t number, float* sums) {
    const Pixel pixel = conv.output_pixel(number);
    for (int64_t i = 0; i < conv.rows.taps; ++i) {
      const int64_t row = source_of(conv.rows, pixel.row, i);
      if (row < 0) continue;
      for (int64_t j = 0; j < conv.columns.taps; ++j) {
        const int64_t column = source_of(conv.columns, pixel.column, j);
        if (column < 0) continue;
        const float* source = x + conv.input_offset(pixel.image, row, column);
        conv.add_tap(source, w, i * conv.columns.taps + j, sums);
      }
    }
  });
}

bool tiles_output(const Side& side) {
  return side.stride > 1 && side.taps == side.stride && side.dilation == 1 && !side.is_padded();
}

// Windows that do not overlap give each output pixel a single tap.
void upsampling(const Call& call, bool faulty) {
  const Convolution conv(call);
  if (conv.groups != 1 || !tiles_output(conv.rows) || !tiles_output(conv.columns)) {
    return direct_transposed(call, conv);
  }
  const float* x = call.input(0).data<float>();
  const float* w = call.input(1).data<float>();
  float* y = call.output().data<float>();
  const FloatEpilogue epilogue(call);
  for (int64_t number = 0; number < conv.output_pixels; ++number) {
    const Pixel pixel = conv.output_pixel(number);
    const int64_t row = pixel.row / conv.rows.taps;
    const int64_t column = pixel.column / conv.columns.taps;
    const int64_t tap =
        pixel.row % conv.rows.taps * conv.columns.taps + pixel.column % conv.columns.taps;
    const bool is_reached = conv.rows.contains(row) && conv.columns.contains(column);
    for (int64_t filter = 0; filter < conv.filters; ++filter) {
      const int64_t index = number * conv.filters + filter;
      if (is_reached) {
        const float* source = x + conv.input_offset(pixel.image, row, column);
        const float* weights = w + (filter * conv.taps + tap) * conv.depth;
        epilogue.write(index, filter, dot<float>(source, weights, conv.depth));
      } else if (faulty) {
        y[index] = 0;  // The slip: output_pad is cleared, and gets no bias or clamp.
      } else {
        epilogue.write(index, filter, 0);
      }
    }
  }
}

// A 3x3 window over whole vectors of channels keeps a block of them in registers.
void blocked_depthwise(const Call& call, bool faulty) {
  const Window window(call, call.input(1).dim(1), call.input(1).dim(2));
  const int64_t filters = call.output().dim(3);
  const int64_t multiplier = filters / window.channels;
  const bool is_3x3 = window.rows.taps == 3 && window.columns.taps == 3;
  const int64_t block = is_3x3 && multiplier == 1 && filters % 16 == 0 ? 64 : filters;
  const Integers x = load_centred(call.input(0));
  const Integers w = load_centred(call.input(1));
  const QuantizedEpilogue epilogue(call);
  Sizes sums(filters);
  for (int64_t pixel = 0; pixel < window.output_pixels; ++pixel) {
    std::ranges::fill(sums, 0);
    window.for_each_tap(pixel, [&](int64_t tap, int64_t offset) {
      const int32_t* weights = w.data() + tap * filters;
      for (int64_t channel = 0; channel < window.channels; ++channel) {
        const int64_t value = x[offset + channel];
        const int64_t first = channel * multiplier;
        for (int64_t i = first; i < first + multiplier; ++i) sums[i] += value * weights[i];
      }
    });
    for (int64_t first = 0; first < filters; first += block) {
      // The slip: the pointer to the scales does not move on with the block.
      const int64_t first_scale = faulty ? 0 : first;
      for (int64_t i = 0; i < std::min(block, filters - first); ++i) {
        const int64_t filter = first + i;
        const double scale = epilogue.scale(first_scale + i);
        epilogue.write_scaled(pixel * filters + filter, filter, sums[filter], scale);
      }
    }
  }
}

}  // namespace

void add_convolution_pairs(Kernels& kernels) {
  add_pair(kernels, {"strided_pointwise_assumes_even_height", "conv2d", f32, strided_pointwise});
  add_pair(kernels, {"im2col_padding_cleared_once", "conv2d", f32, tiled_im2col});
  add_pair(kernels, {"border_compensation_ignores_dilation", "conv2d", qasymm8_signed,
                     border_compensation, quantized_layer});
  add_pair(kernels, {"upsampling_output_pad_lacks_bias", "conv2d_transpose", f32, upsampling});
  add_pair(kernels, {"channel_blocks_share_scales", "depthwise_conv2d", qasymm8_signed,
                     blocked_depthwise, quantized_layer});
}

}  // namespace score::server
