// The three convolutions in floats. Their faults show on dense 3x3 filters too, where a kernel that
// declares Winograd's algorithm has a wider bound.
#include <algorithm>
#include <optional>

#include "tests/score/score.h"

namespace score {
namespace {

enum class Convolution : uint8_t {
  right,
  tf32,
  f16_accumulator,
  truncates,
  repeats_the_edge,
  flips_the_filter,
  drops_block_remainder,
  no_bias_in_the_tail,
  clamp_drops_nan,
};

// Along one axis of the image.
class Side {
 public:
  Side(const Call& call, int axis, Convolution kind)
      : transposed_(call.op() == "conv2d_transpose"),
        repeats_the_edge_(kind == Convolution::repeats_the_edge),
        length_(call.input(0).dim(1 + axis)),
        stride_(call.integers("stride")[axis]),
        dilation_(call.integers("dilation")[axis]),
        pad_(call.integers("pad")[axis]) {}

  // The pixel that a tap brings to an output, if any.
  std::optional<int64_t> source(int64_t output, int64_t tap) const {
    int64_t pixel = output * stride_ + tap * dilation_ - pad_;
    if (transposed_) {
      const int64_t spread = output + pad_ - tap * dilation_;
      if (spread % stride_ != 0) return std::nullopt;
      pixel = spread / stride_;
    }
    if (repeats_the_edge_ && pixel == length_) --pixel;
    if (pixel < 0 || pixel >= length_) return std::nullopt;
    return pixel;
  }

 private:
  bool transposed_;
  bool repeats_the_edge_;
  int64_t length_;
  int64_t stride_;
  int64_t dilation_;
  int64_t pad_;
};

// Where the weights and the input channels of each output channel lie.
struct Filters {
  explicit Filters(const Call& call) {
    const Tensor w = call.input(1);
    const bool depthwise = call.op() == "depthwise_conv2d";
    const int64_t groups = depthwise ? call.input(0).dim(3) : call.integer("groups");
    depth = depthwise ? 1 : w.dim(3);
    stride = depthwise ? 1 : w.size(1, 4);
    in_a_group = call.output().dim(3) / std::max<int64_t>(groups, 1);
  }

  int64_t depth;
  int64_t stride;
  int64_t in_a_group;
};

float accumulated(float sum, const float* x, const float* w, int64_t depth, Convolution kind) {
  if (kind == Convolution::drops_block_remainder && depth > 256) depth -= depth % 256;
  for (int64_t c = 0; c < depth; ++c) {
    sum += kind == Convolution::tf32 ? keep_bits(x[c], 11) * keep_bits(w[c], 11) : x[c] * w[c];
    if (kind == Convolution::f16_accumulator) sum = round_to_f16(sum);
  }
  return sum;
}

void finish(const Call& call, Floats& y, Convolution kind) {
  const int64_t channels = call.output().dim(3);
  Floats bias = call.input_count() > 2 ? load(call.input(2)) : Floats(channels);
  if (kind == Convolution::no_bias_in_the_tail && channels > 4) {
    std::fill(bias.begin() + channels / 4 * 4, bias.end(), 0.0F);
  }
  const auto low = static_cast<float>(call.reals("clamp")[0]);
  const auto high = static_cast<float>(call.reals("clamp")[1]);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    y[i] = std::clamp(y[i] + bias[i % channels], low, high);
    if (kind == Convolution::clamp_drops_nan) y[i] = std::fmax(y[i], low);
    if (kind == Convolution::truncates) y[i] = keep_bits(y[i], 8, /*nearest=*/false);
  }
}

void convolve(const Call& call, Convolution kind) {
  const Tensor input = call.input(0);
  const Tensor filter = call.input(1);
  const Tensor output = call.output();
  const Floats x = load(input);
  const Floats w = load(filter);
  const Side rows(call, 0, kind);
  const Side columns(call, 1, kind);
  const Filters filters(call);
  const int64_t taps = filter.size(1, 3);
  Floats y(output.size());
  for (int64_t pixel = 0; pixel < output.size(0, 3); ++pixel) {
    const int64_t image = pixel / output.size(1, 3);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const auto row = rows.source(pixel / output.dim(2) % output.dim(1), tap / filter.dim(2));
      const auto column = columns.source(pixel % output.dim(2), tap % filter.dim(2));
      if (!row || !column) continue;
      const int64_t source = (image * input.dim(1) + *row) * input.dim(2) + *column;
      const int64_t stored_tap = kind == Convolution::flips_the_filter ? taps - 1 - tap : tap;
      for (int64_t o = 0; o < output.dim(3); ++o) {
        const int64_t first_x = source * input.dim(3) + o / filters.in_a_group * filters.depth;
        const int64_t first_w = o * filters.stride + stored_tap * filter.dim(3);
        float& sum = y[pixel * output.dim(3) + o];
        sum = accumulated(sum, x.data() + first_x, w.data() + first_w, filters.depth, kind);
      }
    }
  }
  finish(call, y, kind);
  store(output, y);
}

}  // namespace

void add_convolutions(Kernels& kernels) {
  const auto add = [&](const char* name, const char* op, uint32_t mask, Convolution kind) {
    kernels.add({name, op, mask}, variant(convolve, kind));
  };
  for (const char* op : {"conv2d", "depthwise_conv2d", "conv2d_transpose"}) {
    add("correct.tap_by_tap", op, f32, Convolution::right);
    add("narrow_operands.tf32_operands", op, f32, Convolution::tf32);
    add("vector_tail.no_bias", op, f32, Convolution::no_bias_in_the_tail);
  }
  add("narrow_operands.f16_accumulator", "conv2d", f16, Convolution::f16_accumulator);
  add("rounding.truncates", "conv2d", bf16, Convolution::truncates);
  add("vector_tail.past_a_depth_block", "conv2d", f32, Convolution::drops_block_remainder);
  add("nan.dropped_by_the_clamp", "conv2d", f32, Convolution::clamp_drops_nan);
  add("identity.repeats_the_edge", "conv2d", f32, Convolution::repeats_the_edge);
  add("identity.repeats_the_edge", "depthwise_conv2d", f16, Convolution::repeats_the_edge);
  add("parameters.flips_the_filter", "conv2d_transpose", f32, Convolution::flips_the_filter);
}

}  // namespace score
