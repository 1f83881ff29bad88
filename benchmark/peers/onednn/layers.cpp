// matmul, fully_connected and the convolutions.
#include "primitive.h"

namespace assay::peers::onednn {
namespace {

// Unsigned weights are 128 above the signed ones that oneDNN takes.
int32_t signed_zero_point(const Tensor& w) {
  return w.zero_point() - (w.dtype() == ASSAY_QASYMM8 ? 128 : 0);
}

void require_weights(const Call& call) {
  require_layer(call, f32 | q8);
  const Tensor w = call.input(1);
  if (!w.quantized()) return;
  require(w.dtype() == ASSAY_QSYMM8 || ((dtypes(w.dtype()) & q8) != 0 && !w.per_channel()),
          "the weights' dtype");
}

Type weight_type(const Call& call) { return call.input(0).quantized() ? Type::s8 : Type::f32; }

// From sums of products to the output's steps, for each channel that has its own.
std::vector<float> multipliers(const Call& call) {
  const Tensor w = call.input(1);
  std::vector<float> scales(w.raw().scale_count);
  for (int i = 0; i < std::ssize(scales); ++i) {
    scales[i] =
        static_cast<float>(double{call.input(0).scale()} * w.scale(i) / call.output().scale());
  }
  return scales;
}

// Scales, zero points and the clamp, which comes before the output's zero point is added.
// `channel_axes` is a mask of the weights' axes that make up the output's channels.
Attributes attributes_of(const Call& call, Limits limits, int channel_axes) {
  const Tensor x = call.input(0);
  const Tensor w = call.input(1);
  const Tensor y = call.output();
  Attributes attributes;
  if (std::isfinite(limits.low) || std::isfinite(limits.high)) {
    attributes.then(Algorithm::eltwise_clip, limits.low / y.scale(), limits.high / y.scale());
  }
  if (!x.quantized()) return attributes;
  attributes.scale(DNNL_ARG_WEIGHTS, w.per_channel() ? channel_axes : 0, multipliers(call));
  for (const auto& [argument, zero_point] :
       {std::pair{DNNL_ARG_SRC, x.zero_point()}, std::pair{DNNL_ARG_WEIGHTS, signed_zero_point(w)},
        std::pair{DNNL_ARG_DST, y.zero_point()}}) {
    if (zero_point != 0) attributes.zero_point(argument, zero_point);
  }
  return attributes;
}

Layout bias_layout(const Call& call, int rank) {
  if (call.input_count() < 3) return {};
  const Layout given = layout_of(call.input(2), rank);
  return Layout(given.get_dims(), Type::f32, Dims{});
}

void keep_weights(Primitive& primitive, const Tensor& w, const Layout& layout) {
  if (w.dtype() != ASSAY_QASYMM8) return primitive.keep(DNNL_ARG_WEIGHTS, layout, w.data<void>());
  std::vector<uint8_t> flipped(w.data<uint8_t>(), w.data<uint8_t>() + w.size());
  for (uint8_t& value : flipped) value ^= 0x80;
  primitive.keep(DNNL_ARG_WEIGHTS, layout, flipped.data());
}

void keep_bias(Primitive& primitive, const Call& call, const Layout& layout) {
  if (call.input_count() < 3) return;
  const Tensor bias = call.input(2);
  if (bias.dtype() == ASSAY_F32) {
    return primitive.keep(DNNL_ARG_BIAS, layout, bias.data<void>());
  }
  std::vector<float> scaled = multipliers(call);
  scaled.resize(bias.size(), scaled.front());
  for (size_t i = 0; i < scaled.size(); ++i)
    scaled[i] *= static_cast<float>(bias.data<int32_t>()[i]);
  primitive.keep(DNNL_ARG_BIAS, layout, scaled.data());
}

Layout transposed(const Layout& layout, bool transpose) {
  if (!transpose) return layout;
  std::vector<int> order(layout.get_dims().size());
  for (int i = 0; i < std::ssize(order); ++i) order[i] = i;
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return layout.permute_axes(order);
}

Primitive matmul(const Call& call) {
  require_uniform(call, dtypes(ASSAY_F32, ASSAY_QASYMM8_SIGNED));
  const int rank = call.output().rank();
  const Layout a = transposed(layout_of(call.input(0), rank), call.flag("transpose_a"));
  const Layout b = transposed(layout_of(call.input(1), rank), call.flag("transpose_b"));
  const Layout y = layout_of(call.output());
  Primitive primitive = mapping(plan<dnnl::matmul>(attributes_of(call, {}, 0), a, b, y), a, y);
  primitive.bind(DNNL_ARG_WEIGHTS, 1, b);
  return primitive;
}

// Only matmul takes zero points; inner_product is the primitive for floats.
Primitive fully_connected(const Call& call) {
  require_weights(call);
  const bool quantized = call.input(0).quantized();
  const Layout x = layout_of(call.input(0));
  const Layout w =
      transposed(Layout(pair_of(call.input(1).shape()), weight_type(call), Dims{}), quantized);
  const Layout bias = bias_layout(call, quantized ? 2 : 1);
  const Layout y = layout_of(call.output());
  const Attributes attributes = attributes_of(call, clamp_of(call), 0b10);
  Primitive primitive = mapping(
      quantized
          ? plan<dnnl::matmul>(attributes, x, any_layout(w), bias, y)
          : plan<dnnl::inner_product_forward>(attributes, inference, x, any_layout(w), bias, y),
      x, y);
  keep_weights(primitive, call.input(1), w);
  keep_bias(primitive, call, bias);
  return primitive;
}

// Groups, if there are several, then output and input channels, height and width.
Layout filter_layout(const Call& call) {
  const Tensor w = call.input(1);
  const bool depthwise = call.op() == "depthwise_conv2d";
  const int64_t groups = depthwise ? call.input(0).dim(3) : call.integer("groups");
  const int64_t out = call.output().dim(3) / groups;
  Dims shape{groups, out, call.input(0).dim(3) / groups, w.dim(1), w.dim(2)};
  const int64_t filter = w.size(1, 4);
  Dims strides{out * filter, filter, 1, w.size(2, 4), w.dim(3)};
  if (depthwise) strides[0] = out, strides[1] = 1;
  if (groups == 1) {
    shape.erase(shape.begin());
    strides.erase(strides.begin());
  }
  return {shape, weight_type(call), strides};
}

template <typename Kind>
BlockedPrimitive convolve(const Call& call, Algorithm algorithm, const Dims& end_padding) {
  require_weights(call);
  require(signed_zero_point(call.input(1)) == 0, "weights must be symmetric");
  const Layout x = image_layout(call.input(0));
  const Layout w = filter_layout(call);
  const Layout bias = bias_layout(call, 1);
  const Layout y = image_layout(call.output());
  const bool grouped = w.get_dims().size() == 5;
  BlockedPrimitive primitive(plan<Kind>(
      attributes_of(call, clamp_of(call), grouped ? 0b11 : 0b1), inference, algorithm,
      any_layout(x), any_layout(w), bias, any_layout(y), pair_of(call.integers("stride")),
      pair_of(call.integers("dilation"), -1), pair_of(call.integers("pad")), end_padding));
  primitive.bind(DNNL_ARG_SRC, 0, x);
  primitive.bind(DNNL_ARG_DST, the_output, y);
  keep_weights(primitive, call.input(1), w);
  keep_bias(primitive, call, bias);
  return primitive;
}

BlockedPrimitive convolution(const Call& call) {
  return convolve<dnnl::convolution_forward>(call, Algorithm::convolution_direct,
                                             pair_of(call.integers("pad").last(2)));
}

BlockedPrimitive conv2d_transpose(const Call& call) {
  const auto pad = call.integers("pad");
  const auto extra = call.integers("output_pad");
  const auto stride = call.integers("stride");
  require(extra[0] < pad[2] + stride[0] && extra[1] < pad[3] + stride[1],
          "output_pad must be below the padding plus the stride");
  return convolve<dnnl::deconvolution_forward>(call, Algorithm::deconvolution_direct,
                                               {pad[2] - extra[0], pad[3] - extra[1]});
}

}  // namespace

void add_layers(Plugin& plugin) {
  add_kernel(plugin, "matmul", dtypes(ASSAY_F32, ASSAY_QASYMM8_SIGNED), matmul);
  add_kernel(plugin, "fully_connected", f32 | q8, fully_connected);
  add_kernel(plugin, "conv2d", f32 | q8, convolution);
  add_kernel(plugin, "depthwise_conv2d", f32 | q8, convolution);
  add_kernel(plugin, "conv2d_transpose", f32 | q8, conv2d_transpose);
}

}  // namespace assay::peers::onednn
