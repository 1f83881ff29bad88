#pragma once

#include "datasets/onnx/mappings.h"

namespace assay::onnx {

void add_indexing_mappings(Mappings& mappings);
void add_scan_mappings(Mappings& mappings);

}  // namespace assay::onnx
