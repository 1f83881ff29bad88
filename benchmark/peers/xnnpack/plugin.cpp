#include "operator.h"

namespace assay::peers::xnnpack {

plugin::Description needs(const std::string& op, uint32_t kind) {
  uint32_t traits = 0;
  // These clamp or compare, which turns a NaN into a number.
  if (kind == f32 && is_one_of(op, {"fully_connected", "conv2d", "depthwise_conv2d", "conv2d_transpose", "matmul", "max_pool2d", "avg_pool2d", "relu", "clamp", "min", "max"})) {
    traits = ASSAY_FINITE_ONLY;
  }
  // Its signed weights follow TensorFlow Lite's scheme, from -127 to 127.
  if (kind != f32 && is_one_of(op, {"matmul", "fully_connected", "conv2d", "depthwise_conv2d",
                                    "conv2d_transpose"})) {
    traits = ASSAY_SYMMETRIC_WEIGHTS;
  }
  return {.traits = traits, .overread_bytes = XNN_EXTRA_BYTES};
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
    add_pooling(plugin);
    add_elementwise(plugin);
    add_movement(plugin);
    return plugin.get();
  }();
  return described;
}
