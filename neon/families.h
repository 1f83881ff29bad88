// Each family of ops adds its kernels, leaving out the variants that this core cannot run.
#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_matmul_kernels(Plugin& plugin);
void add_fully_connected_kernels(Plugin& plugin);
void add_lowbit_product_kernels(Plugin& plugin);
void add_convolution_kernels(Plugin& plugin);
void add_depthwise_kernels(Plugin& plugin);
void add_winograd_kernels(Plugin& plugin);
void add_pooling_kernels(Plugin& plugin);
void add_attention_kernels(Plugin& plugin);
void add_rearrange_kernels(Plugin& plugin);
void add_concat_kernels(Plugin& plugin);
void add_pad_kernels(Plugin& plugin);
void add_gather_kernels(Plugin& plugin);
void add_indexed_gather_kernels(Plugin& plugin);
void add_scatter_kernels(Plugin& plugin);
void add_select_kernels(Plugin& plugin);
void add_cast_kernels(Plugin& plugin);
void add_packed_cast_kernels(Plugin& plugin);
void add_block_dequantize_kernels(Plugin& plugin);
void add_dynamic_quantize_kernels(Plugin& plugin);
void add_unary_kernels(Plugin& plugin);
void add_binary_kernels(Plugin& plugin);
void add_logical_kernels(Plugin& plugin);
void add_gated_kernels(Plugin& plugin);
void add_rope_kernels(Plugin& plugin);
void add_reduce_kernels(Plugin& plugin);
void add_arg_extreme_kernels(Plugin& plugin);
void add_top_k_kernels(Plugin& plugin);
void add_softmax_kernels(Plugin& plugin);
void add_row_norm_kernels(Plugin& plugin);
void add_residual_norm_kernels(Plugin& plugin);
void add_channel_norm_kernels(Plugin& plugin);
void add_cumsum_kernels(Plugin& plugin);
void add_causal_conv_kernels(Plugin& plugin);
void add_gated_delta_kernels(Plugin& plugin);
void add_ssm_scan_kernels(Plugin& plugin);
void add_resize_kernels(Plugin& plugin);
void add_roi_align_kernels(Plugin& plugin);
void add_box_transform_kernels(Plugin& plugin);
void add_box_nms_limit_kernels(Plugin& plugin);
void add_generate_proposals_kernels(Plugin& plugin);

}  // namespace assay::neon
