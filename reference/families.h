// Each file of reference/ adds its ops to the catalogue.
#pragma once

#include "framework/op/catalogue.h"

namespace assay {

void add_gather_op(Catalogue& catalogue);
void add_strided_slice_op(Catalogue& catalogue);
void add_layout_ops(Catalogue& catalogue);
void add_merge_ops(Catalogue& catalogue);
void add_pad_op(Catalogue& catalogue);
void add_convert_ops(Catalogue& catalogue);
void add_reduce_ops(Catalogue& catalogue);
void add_selection_ops(Catalogue& catalogue);
void add_binary_ops(Catalogue& catalogue);
void add_unary_ops(Catalogue& catalogue);
void add_matmul_ops(Catalogue& catalogue);
void add_convolution_ops(Catalogue& catalogue);
void add_pooling_ops(Catalogue& catalogue);
void add_softmax_ops(Catalogue& catalogue);
void add_normalization_ops(Catalogue& catalogue);
void add_norm_division_ops(Catalogue& catalogue);
void add_attention_ops(Catalogue& catalogue);
void add_resize_ops(Catalogue& catalogue);
void add_roi_align_ops(Catalogue& catalogue);
void add_proposal_ops(Catalogue& catalogue);
void add_box_nms_limit_ops(Catalogue& catalogue);

}  // namespace assay
