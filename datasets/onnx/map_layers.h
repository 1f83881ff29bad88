// The standard ops that become rope_table, group_norm, and the logical ops and later comparisons.
#pragma once

#include "datasets/onnx/mappings.h"

namespace assay::onnx {

void add_layer_mappings(Mappings& mappings);

}  // namespace assay::onnx
