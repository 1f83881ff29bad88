#include <assay/schema.h>

#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/dot_product.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/window.h"

namespace assay {
namespace {

enum class Kind : uint8_t { forward, transposed, depthwise };

std::array<Slide, 2> resolve_slides(const Signature& signature) {
  const TensorType& w = signature.inputs[1];
  require_rank(w, "w", 4);
  check_window(signature, w.shape[1], w.shape[2]);
  return slides(signature.inputs[0].shape, w.shape[1], w.shape[2], signature.params);
}

void check_groups(const Signature& signature) {
  const int64_t channels = signature.inputs[0].shape[3];
  const Shape& w = signature.inputs[1].shape;
  require_range(signature.params, "groups", 1, largest_window);
  const int64_t groups = signature.params.integer("groups");
  if (channels != checked_multiply(w[3], groups)) {
    refuse("x has {} channels, but w[O,H,W,I] = {} with groups={} takes {}", channels,
           shape_text(w), groups, w[3] * groups);
  }
  if (w[0] % groups != 0) refuse("groups={} does not divide w's {} output channels", groups, w[0]);
}

void resolve_forward(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  check_groups(signature);
  resolve_layer(signature, {signature.inputs[0].shape[0], place_count(rows), place_count(columns),
                            signature.inputs[1].shape[0]});
}

void resolve_depthwise(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  const Shape& x = signature.inputs[0].shape;
  const Shape& w = signature.inputs[1].shape;
  const bool is_multiple = x[3] == 0 ? w[3] == 0 : w[3] % x[3] == 0;
  if (w[0] != 1 || !is_multiple) {
    refuse("w is {}; it must be [1,H,W,a multiple of x's {} channels]", shape_text(w), x[3]);
  }
  resolve_layer(signature, {x[0], place_count(rows), place_count(columns), w[3]});
}

int64_t transposed_size(const Slide& slide, int64_t output_pad) {
  if (slide.input == 0) refuse("x needs a height and a width of at least 1");
  const int64_t full = (slide.input - 1) * slide.stride + slide.span() + output_pad;
  if (slide.before + slide.after >= full) {
    refuse("pad removes {} from a side of only {}", slide.before + slide.after, full);
  }
  return full - slide.before - slide.after;
}

void resolve_transposed(Signature& signature) {
  const auto [rows, columns] = resolve_slides(signature);
  check_groups(signature);
  require_range(signature.params, "output_pad", 0, largest_window);
  const std::vector<int64_t>& extra = signature.params.integers("output_pad");
  resolve_layer(signature, {signature.inputs[0].shape[0], transposed_size(rows, extra[0]),
                            transposed_size(columns, extra[1]), signature.inputs[1].shape[0]});
}

// Each output is a sum over the window's taps and the input channels of its group.
class Convolution {
 public:
  Convolution(const Call& call, Kind kind)
      : call_(call), kind_(kind), x_(call.inputs[0]), w_(call.inputs[1]), finish_(call) {
    const Shape& x = call.inputs[0].shape();
    const Shape& w = call.inputs[1].shape();
    slides_ = slides(x, w[1], w[2], call.params);
    channels_ = x[3];
    const bool depthwise = kind == Kind::depthwise;
    groups_ = depthwise ? channels_ : call.params.integer("groups");
    depth_ = depthwise ? 1 : w[3];
    filter_stride_ = depthwise ? 1 : w[1] * w[2] * w[3];
    tap_stride_ = w[3];
  }

  Bounded operator()(size_t, int64_t index) const {
    const auto& [rows, columns] = slides_;
    const Shape& shape = call_.outputs[0].shape;
    const Pixel out = pixel_at(shape, index);
    const int64_t first_channel = out.channel / (shape[3] / groups_) * depth_;
    Sum sum(call_.arithmetic);
    // A kernel may skip a tap that has no input, or multiply its weights by zeros. That matters
    // only if one of them is not finite.
    bool unsure = false;
    // Without input channels there is no term, however large the window.
    if (depth_ == 0) return finish_(sum, out.channel, unsure);
    for (int64_t tap_y = 0; tap_y < rows.taps; ++tap_y) {
      const int64_t y = source(rows, out.y, tap_y);
      for (int64_t tap_x = 0; tap_x < columns.taps; ++tap_x) {
        const int64_t x = source(columns, out.x, tap_x);
        const int64_t weights =
            out.channel * filter_stride_ + (tap_y * columns.taps + tap_x) * tap_stride_;
        if (rows.inside(y) && columns.inside(x)) {
          const int64_t values =
              ((out.batch * rows.input + y) * columns.input + x) * channels_ + first_channel;
          for (int64_t k = 0; k < depth_; ++k) sum.add(x_[values + k] * w_[weights + k]);
        } else {
          for (int64_t k = 0; k < depth_; ++k) unsure = unsure || !std::isfinite(w_[weights + k]);
        }
      }
    }
    return finish_(sum, out.channel, unsure);
  }

 private:
  // The input position that a tap joins to an output position.
  int64_t source(const Slide& slide, int64_t output, int64_t tap) const {
    if (kind_ != Kind::transposed) return slide.position(output, tap);
    const int64_t offset = output + slide.before - tap * slide.dilation;
    return offset % slide.stride == 0 ? offset / slide.stride : -1;
  }

  Call call_;
  Kind kind_;
  Reals x_, w_;
  Epilogue finish_;
  std::array<Slide, 2> slides_;
  int64_t channels_, groups_, depth_, filter_stride_, tap_stride_;
};

// A transposed convolution's window slides over y, and takes one place for each pixel of x.
Cost convolution_cost(Kind kind, const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const Shape& w = signature.inputs[1].shape;
  const Shape& y = signature.outputs[0].shape;
  const bool transposed = kind == Kind::transposed;
  const Shape& places = transposed ? x : y;
  const auto [rows, columns] = slides(transposed ? y : x, w[1], w[2], signature.params);
  Cost cost = layer_cost(signature, 1.0 * places[0] * places[1] * places[2]);
  if (cost.flops == 0) return cost;
  const double inside = share_inside(rows, places[1]) * share_inside(columns, places[2]);
  cost.avoidable_flops = cost.flops * (1 - inside);
  if (!transposed) cost.bytes -= unread_bytes(signature, {rows, columns});
  return cost;
}

Op convolution(Kind kind, Op op) {
  std::vector<Param> params = window_params();
  if (kind != Kind::depthwise) {
    params.push_back(integer_param("groups", "1", "independent groups of channels"));
  }
  params.push_back(clamp_param());
  if (kind == Kind::transposed) {
    params.push_back(integer_param("output_pad", "0,0", "more rows and columns at the end", 2));
  }
  op.params = std::move(params);
  const int channel_axis_of_weights = kind == Kind::depthwise ? 3 : 0;
  op.inputs = layer_inputs(channel_axis_of_weights);
  op.dtypes = float_dtypes + q8_dtypes;
  op.fills = dot_product_fills();
  op.oracle = [kind](const Call& call) { return Convolution(call, kind); };
  op.cost = [kind](const Signature& signature) { return convolution_cost(kind, signature); };
  op.family = "convolution";
  op.bound = layer_bound() +
             " Where a weight that is not finite meets padding, skipping the tap and multiplying "
             "by 0 are both accepted.";
  return op;
}

}  // namespace

void add_convolution_ops(Catalogue& catalogue) {
  Op forward{
      .name = "conv2d",
      .summary = "Convolves x[N, H, W, C] with w[O, KH, KW, C/groups], adds bias[O] and clamps.",
      .example = "conv2d f32:1x9x7x5 f32:6x3x3x5 f32:6 stride=2,1 pad=1",
      .resolve = resolve_forward,
      .benchmarks = {"conv2d {dtype}:1x28x28x64 {dtype}:64x3x3x64 {bias}:64 pad=1"},
  };
  Op transposed{
      .name = "conv2d_transpose",
      .summary =
          "Adds each pixel of x times w[O, KH, KW, C/groups] into y at pixel * stride + tap * "
          "dilation - pad, then adds bias[O] and clamps.",
      .example = "conv2d_transpose f32:1x5x4x3 f32:6x3x3x3 f32:6 stride=2 pad=1",
      .resolve = resolve_transposed,
      .benchmarks = {"conv2d_transpose {dtype}:1x28x28x64 {dtype}:32x2x2x64 {bias}:32 stride=2"},
  };
  Op depthwise{
      .name = "depthwise_conv2d",
      .summary =
          "Convolves each channel c of x with its own filters, w[1, KH, KW, c * multiplier + m], "
          "adds the bias and clamps.",
      .example = "depthwise_conv2d f32:1x9x7x5 f32:1x3x3x10 f32:10 pad=1",
      .resolve = resolve_depthwise,
      .benchmarks = {"depthwise_conv2d {dtype}:1x56x56x128 {dtype}:1x3x3x128 {bias}:128 pad=1"},
  };
  catalogue.add(convolution(Kind::forward, std::move(forward)));
  catalogue.add(convolution(Kind::transposed, std::move(transposed)));
  catalogue.add(convolution(Kind::depthwise, std::move(depthwise)));
}

}  // namespace assay
