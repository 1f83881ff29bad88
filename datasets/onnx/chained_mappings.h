// The mappings that may give a chain of layers, ONNX Runtime's own ops among them.
#pragma once

#include "datasets/onnx/chain.h"

namespace assay::onnx {

using Mapping = Mappings::mapped_type;

void add_conversion_mappings(Mappings& mappings);
void add_packed_weight_mappings(Mappings& mappings);
void add_runtime_attention_mappings(Mappings& mappings);
void add_expert_mappings(Mappings& mappings);
void add_einsum_mapping(Mappings& mappings);
// These build on the mappings that are there already.
void add_composite_mappings(Mappings& mappings);
void add_fused_mappings(Mappings& mappings);
void add_runtime_quantized_mappings(Mappings& mappings);

// Adds clamp(alpha x + beta, 0, 1).
Operand add_hard_sigmoid(Chain& chain, const Operand& x, double alpha, double beta);
// Adds x sigmoid(alpha x).
Operand add_swish(Chain& chain, const Operand& x, double alpha);

}  // namespace assay::onnx
