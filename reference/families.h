// Each file that defines ops adds them to the catalogue.
#pragma once

#include "framework/op/catalogue.h"

namespace assay {

// attention/
void add_attention_ops(Catalogue& catalogue);
void add_rope_op(Catalogue& catalogue);
void add_rope_table_op(Catalogue& catalogue);
void add_softmax_ops(Catalogue& catalogue);

// elementwise/
void add_activation_ops(Catalogue& catalogue);
void add_binary_ops(Catalogue& catalogue);
void add_convert_ops(Catalogue& catalogue);
void add_gated_activation_op(Catalogue& catalogue);
void add_logical_ops(Catalogue& catalogue);
void add_unary_ops(Catalogue& catalogue);

// images/
void add_box_nms_limit_ops(Catalogue& catalogue);
void add_pooling_ops(Catalogue& catalogue);
void add_proposal_ops(Catalogue& catalogue);
void add_resize_ops(Catalogue& catalogue);
void add_roi_align_ops(Catalogue& catalogue);

// movement/
void add_cache_write_ops(Catalogue& catalogue);
void add_gather_op(Catalogue& catalogue);
void add_indexed_gather_ops(Catalogue& catalogue);
void add_layout_ops(Catalogue& catalogue);
void add_merge_ops(Catalogue& catalogue);
void add_pad_op(Catalogue& catalogue);
void add_scatter_ops(Catalogue& catalogue);
void add_strided_slice_op(Catalogue& catalogue);

// norms/
void add_group_norm_op(Catalogue& catalogue);
void add_norm_division_ops(Catalogue& catalogue);
void add_normalization_ops(Catalogue& catalogue);
void add_residual_norm_ops(Catalogue& catalogue);

// products/
void add_convolution_ops(Catalogue& catalogue);
void add_matmul_ops(Catalogue& catalogue);

// quantized/
void add_dynamic_quantize_op(Catalogue& catalogue);
void add_expert_matmul_op(Catalogue& catalogue);
void add_matmul_nbits_op(Catalogue& catalogue);

// reductions/
void add_reduce_ops(Catalogue& catalogue);
void add_selection_ops(Catalogue& catalogue);

// scans/
void add_causal_conv_op(Catalogue& catalogue);
void add_cumsum_op(Catalogue& catalogue);
void add_gated_delta_op(Catalogue& catalogue);
void add_ssm_scan_op(Catalogue& catalogue);

}  // namespace assay
