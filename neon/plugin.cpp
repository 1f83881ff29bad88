#include "neon/families.h"

namespace assay::neon {
namespace {

const AssayPlugin* add_all_kernels(Plugin& plugin) {
  add_matmul_kernels(plugin);
  add_fully_connected_kernels(plugin);
  add_lowbit_product_kernels(plugin);
  add_convolution_kernels(plugin);
  add_depthwise_kernels(plugin);
  add_winograd_kernels(plugin);
  add_pooling_kernels(plugin);
  add_attention_kernels(plugin);
  add_rearrange_kernels(plugin);
  add_concat_kernels(plugin);
  add_pad_kernels(plugin);
  add_gather_kernels(plugin);
  add_indexed_gather_kernels(plugin);
  add_scatter_kernels(plugin);
  add_select_kernels(plugin);
  add_cast_kernels(plugin);
  add_packed_cast_kernels(plugin);
  add_block_dequantize_kernels(plugin);
  add_dynamic_quantize_kernels(plugin);
  add_unary_kernels(plugin);
  add_binary_kernels(plugin);
  add_logical_kernels(plugin);
  add_gated_kernels(plugin);
  add_rope_kernels(plugin);
  add_reduce_kernels(plugin);
  add_arg_extreme_kernels(plugin);
  add_top_k_kernels(plugin);
  add_softmax_kernels(plugin);
  add_row_norm_kernels(plugin);
  add_residual_norm_kernels(plugin);
  add_channel_norm_kernels(plugin);
  add_cumsum_kernels(plugin);
  add_causal_conv_kernels(plugin);
  add_gated_delta_kernels(plugin);
  add_ssm_scan_kernels(plugin);
  add_resize_kernels(plugin);
  add_roi_align_kernels(plugin);
  add_box_transform_kernels(plugin);
  add_box_nms_limit_kernels(plugin);
  add_generate_proposals_kernels(plugin);
  return plugin.get();
}

}  // namespace
}  // namespace assay::neon

const AssayPlugin* assay_plugin() {
  static assay::neon::Plugin plugin("neon");
  static const AssayPlugin* const kernels = assay::neon::add_all_kernels(plugin);
  return kernels;
}
