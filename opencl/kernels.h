// Each family of ops adds its kernels to the plugin.
#pragma once

#include <assay/plugin.hpp>

namespace assay::opencl {

void add_tiled_products(plugin::Plugin& plugin);
void add_panel_products(plugin::Plugin& plugin);
void add_tensor_core_products(plugin::Plugin& plugin);
void add_direct_convolution(plugin::Plugin& plugin);
void add_bf16x3_products(plugin::Plugin& plugin);
void add_mixed_products(plugin::Plugin& plugin);
void add_decoded_products(plugin::Plugin& plugin);
void add_thin_products(plugin::Plugin& plugin);
void add_packed_products(plugin::Plugin& plugin);
void add_depthwise(plugin::Plugin& plugin);
void add_depthwise_strips(plugin::Plugin& plugin);
void add_sliding_depthwise(plugin::Plugin& plugin);
void add_pooling(plugin::Plugin& plugin);
void add_attention(plugin::Plugin& plugin);
void add_views(plugin::Plugin& plugin);
void add_gather(plugin::Plugin& plugin);
void add_indexing(plugin::Plugin& plugin);
void add_pad(plugin::Plugin& plugin);
void add_select(plugin::Plugin& plugin);
void add_casts(plugin::Plugin& plugin);
void add_dynamic_quantize(plugin::Plugin& plugin);
void add_unary(plugin::Plugin& plugin);
void add_binary(plugin::Plugin& plugin);
void add_gated_activation(plugin::Plugin& plugin);
void add_rope(plugin::Plugin& plugin);
void add_reductions(plugin::Plugin& plugin);
void add_top_k(plugin::Plugin& plugin);
void add_cumsum(plugin::Plugin& plugin);
void add_stateful_layers(plugin::Plugin& plugin);
void add_sampling(plugin::Plugin& plugin);
void add_normalization(plugin::Plugin& plugin);
void add_group_norm(plugin::Plugin& plugin);
void add_proposals(plugin::Plugin& plugin);

}  // namespace assay::opencl
