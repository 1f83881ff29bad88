#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

const AssayPlugin* make_plugin() {
  static plugin::Plugin plugin("opencl");
  add_tiled_products(plugin);
  add_panel_products(plugin);
  add_tensor_core_products(plugin);
  add_direct_convolution(plugin);
  add_bf16x3_products(plugin);
  add_mixed_products(plugin);
  add_decoded_products(plugin);
  add_thin_products(plugin);
  add_packed_products(plugin);
  add_depthwise(plugin);
  add_depthwise_strips(plugin);
  add_sliding_depthwise(plugin);
  add_pooling(plugin);
  add_attention(plugin);
  add_views(plugin);
  add_gather(plugin);
  add_indexing(plugin);
  add_pad(plugin);
  add_select(plugin);
  add_casts(plugin);
  add_dynamic_quantize(plugin);
  add_unary(plugin);
  add_binary(plugin);
  add_gated_activation(plugin);
  add_rope(plugin);
  add_reductions(plugin);
  add_top_k(plugin);
  add_cumsum(plugin);
  add_stateful_layers(plugin);
  add_sampling(plugin);
  add_normalization(plugin);
  add_group_norm(plugin);
  add_proposals(plugin);
  return plugin.get();
}

}  // namespace
}  // namespace assay::opencl

const AssayPlugin* assay_plugin() {
  static const AssayPlugin* const plugin = assay::opencl::make_plugin();
  return plugin;
}
