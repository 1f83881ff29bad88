#pragma once

#include "datasets/onnx/mappings.h"

namespace assay::onnx {

// The standard op Attention.
Layers standard_attention(Step& step);

}  // namespace assay::onnx
