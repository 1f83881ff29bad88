#include "reference/catalogue.h"

#include "reference/families.h"

namespace assay {

Catalogue built_in_ops() {
  Catalogue catalogue;
  add_gather_op(catalogue);
  add_indexed_gather_ops(catalogue);
  add_scatter_ops(catalogue);
  add_cache_write_ops(catalogue);
  add_strided_slice_op(catalogue);
  add_layout_ops(catalogue);
  add_merge_ops(catalogue);
  add_pad_op(catalogue);
  add_convert_ops(catalogue);
  add_reduce_ops(catalogue);
  add_selection_ops(catalogue);
  add_binary_ops(catalogue);
  add_logical_ops(catalogue);
  add_unary_ops(catalogue);
  add_gated_activation_op(catalogue);
  add_matmul_ops(catalogue);
  add_matmul_nbits_op(catalogue);
  add_expert_matmul_op(catalogue);
  add_dynamic_quantize_op(catalogue);
  add_convolution_ops(catalogue);
  add_pooling_ops(catalogue);
  add_softmax_ops(catalogue);
  add_normalization_ops(catalogue);
  add_residual_norm_ops(catalogue);
  add_group_norm_op(catalogue);
  add_norm_division_ops(catalogue);
  add_rope_op(catalogue);
  add_rope_table_op(catalogue);
  add_attention_ops(catalogue);
  add_cumsum_op(catalogue);
  add_causal_conv_op(catalogue);
  add_gated_delta_op(catalogue);
  add_ssm_scan_op(catalogue);
  add_resize_ops(catalogue);
  add_roi_align_ops(catalogue);
  add_proposal_ops(catalogue);
  add_box_nms_limit_ops(catalogue);
  return catalogue;
}

}  // namespace assay
