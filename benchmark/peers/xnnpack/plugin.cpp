#include "operator.h"

namespace assay::peers::xnnpack {

#ifdef __aarch64__
constexpr bool comparisons_keep_nan = true;
#else
constexpr bool comparisons_keep_nan = false;
#endif

constexpr Declaration contracts[] = {
    {"log", f32, "domain=-inf,2.4e38 abs=1.6e-7"},
    {"matmul", f16, "accumulator=f16"},
    {"fully_connected", f16, "accumulator=f16"},
    {"conv2d", f16, "accumulator=f16"},
    {"depthwise_conv2d", f16, "accumulator=f16"},
    {"conv2d_transpose", f16, "accumulator=f16"},
    {"avg_pool2d", f16, "accumulator=f16"},
    {"softmax", f16, "accumulator=f16"},
    {"leaky_relu", f16, "ulp=1"},
    {"elu", f16, "ulp=2"},
    {"squared_difference", f16, "ulp=2"},
    {"tanh", f16, "ulp=2.8"},
    {"sigmoid", f16, "abs=0.0012"},
    {"hard_swish", f16, "abs=0.00019 ulp=2.2"},
    {"rsqrt", f16, "domain=6.2e-5,16000 ulp=1.4"},
    {"leaky_relu", q8, "ulp=0.5"},
#ifndef __aarch64__
    {"sqrt", f32, "domain=-inf,8.5e37"},
    {"rsqrt", f32, "domain=1.2e-38,8.5e37"},
#endif
};

plugin::Description needs(const std::string& op, uint32_t kind) {
  const bool is_layer = is_one_of(
      op, {"matmul", "fully_connected", "conv2d", "depthwise_conv2d", "conv2d_transpose"});
  const bool compares =
      is_layer || is_one_of(op, {"max_pool2d", "avg_pool2d", "relu", "clamp", "min", "max"});
  const bool compares_floats = (kind == f32 && compares) || op == "quantize";
  uint32_t traits = 0;
  if (compares_floats && !comparisons_keep_nan) traits |= ASSAY_FINITE_ONLY;
  // Its signed weights follow TensorFlow Lite's scheme, from -127 to 127.
  if (kind == q8 && is_layer) traits |= ASSAY_SYMMETRIC_WEIGHTS;
  return {.traits = traits,
          .overread_bytes = XNN_EXTRA_BYTES,
          .contract = contract_among(contracts, op, kind)};
}

void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask, const Prepare& prepare) {
  add_by_kind(plugin, op, mask, needs, prepare);
}

}  // namespace assay::peers::xnnpack

const AssayPlugin* assay_plugin() {
  using namespace assay::peers::xnnpack;
  static assay::plugin::Plugin plugin(PEER_NAME);
  static const AssayPlugin* const described = [] {
    xnn_initialize(nullptr);  // if this fails, every operator says so
    add_layers(plugin);
    add_quantized_weights(plugin);
    add_attention(plugin);
    add_pooling(plugin);
    add_elementwise(plugin);
    add_movement(plugin);
    return plugin.get();
  }();
  return described;
}
