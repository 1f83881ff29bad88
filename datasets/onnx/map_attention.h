#pragma once

#include "datasets/onnx/mappings.h"

namespace assay::onnx {

// The standard op Attention.
Layers standard_attention(Step& step);
// FlexAttention, without the graphs that may change its scores and probabilities.
Layers flex_attention(Step& step);

}  // namespace assay::onnx
