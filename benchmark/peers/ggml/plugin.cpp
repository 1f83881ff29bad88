#include "cpu.h"
#include "graph.h"

namespace assay::peers::ggml {
namespace {

std::string contract_for(const std::string& op, uint32_t kind) {
  if (op == "gather") return "domain.indices=0,inf";
  if (kind != f16) return {};
  // Attention sums f16 values in f16 on any core, and the products do where the core can.
  const bool is_product = is_one_of(op, {"matmul", "fully_connected", "conv2d"});
  if (op.ends_with("attention") || (is_product && cpu_has("FP16_VA"))) return "accumulator=f16";
  return {};
}

}  // namespace

plugin::Description needs(const std::string& op, uint32_t kind) {
  uint32_t traits = 0;
  // These clamp or compare in a way that loses a NaN, or start from a finite extreme.
  if (is_one_of(op, {"relu", "clamp", "leaky_relu", "max_pool2d", "arg_max", "l2_normalize",
                     "fully_connected", "conv2d", "depthwise_conv2d", "gated_activation"})) {
    traits |= ASSAY_FINITE_ONLY;
  }
  return {.traits = traits, .contract = contract_for(op, kind)};
}

}  // namespace assay::peers::ggml

const AssayPlugin* assay_plugin() {
  using namespace assay::peers::ggml;
  static assay::plugin::Plugin plugin(PEER_NAME);
  static const AssayPlugin* const described = [] {
    add_products(plugin);
    add_weighted_products(plugin);
    add_attention(plugin);
    add_sequences(plugin);
    add_images(plugin);
    add_elementwise(plugin);
    add_rows(plugin);
    add_movement(plugin);
    return plugin.get();
  }();
  return described;
}
