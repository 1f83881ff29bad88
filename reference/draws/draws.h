// Each op's Op::draw: the shapes and parameters that real models use, and their neighbours.
#pragma once

#include <assay/draw.h>

namespace assay {

// Mostly one of the usual values, and else any from the least of them up to `most`. A kernel that
// unrolls has a remainder for every count.
int64_t usual_or_any(Draw& draw, const std::string& name, std::vector<int64_t> usual, int64_t most);

// One row is a path of its own in most libraries.
int64_t draw_product_rows(Draw& draw);
// Outline::oracle_effort on coded weights, which are decoded and multiplied by their parts too.
inline constexpr double coded_oracle_effort = 3;

void draw_matmul(Draw& draw);
void draw_fully_connected(Draw& draw);
// The activation that a layer has fused.
void draw_clamp(Draw& draw);

void draw_attention(Draw& draw);
void draw_masked_attention(Draw& draw);
void draw_masked_softmax(Draw& draw);
void draw_rope(Draw& draw);
void draw_rope_table(Draw& draw);

void draw_conv2d(Draw& draw);
void draw_conv2d_transpose(Draw& draw);
void draw_depthwise_conv2d(Draw& draw);
void draw_pooling(Draw& draw);

void draw_softmax(Draw& draw);
void draw_arg_extreme(Draw& draw);
void draw_top_k(Draw& draw);
void draw_layer_norm(Draw& draw);
void draw_rms_norm(Draw& draw);
void draw_add_layer_norm(Draw& draw);
void draw_add_rms_norm(Draw& draw);
void draw_group_norm(Draw& draw);
void draw_instance_norm(Draw& draw);
void draw_batch_norm(Draw& draw);
void draw_l2_normalize(Draw& draw);
void draw_lrn(Draw& draw);
void draw_cast(Draw& draw);
void draw_scaled_conversion(Draw& draw);
void draw_gated_activation(Draw& draw);

void draw_cumsum(Draw& draw);
void draw_causal_conv(Draw& draw);
void draw_gated_delta(Draw& draw);
void draw_ssm_scan(Draw& draw);

void draw_gather(Draw& draw);
void draw_strided_slice(Draw& draw);
void draw_transpose(Draw& draw);
void draw_tile(Draw& draw);
void draw_depth_to_space(Draw& draw);
void draw_space_to_depth(Draw& draw);
void draw_concat(Draw& draw);
void draw_select(Draw& draw);
void draw_pad(Draw& draw);

void draw_gather_elements(Draw& draw);
void draw_gather_nd(Draw& draw);
void draw_scatter_elements(Draw& draw);
void draw_scatter_nd(Draw& draw);
void draw_scatter_rows(Draw& draw);
void draw_cache_update(Draw& draw);

void draw_resize(Draw& draw);
void draw_roi_align(Draw& draw);
void draw_compute_anchors(Draw& draw);
void draw_bbox_transform(Draw& draw);
void draw_generate_proposals(Draw& draw);
void draw_box_nms_limit(Draw& draw);

}  // namespace assay
