// The ops that exist only for quantized weights and activations.
#pragma once

#include "framework/op/catalogue.h"

namespace assay {

void add_matmul_nbits_op(Catalogue& catalogue);
void add_expert_matmul_op(Catalogue& catalogue);
void add_dynamic_quantize_op(Catalogue& catalogue);

}  // namespace assay
