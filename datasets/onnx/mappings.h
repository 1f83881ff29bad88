// How each ONNX op, in every opset, is written as cases.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "datasets/onnx/layer.h"

namespace assay::onnx {

// A later opset may change what an op means.
inline constexpr int64_t newest_opset = 29;

using Layers = std::vector<Layer>;
// By ONNX's op name. A mapping declines what it cannot express exactly.
using Mappings = std::map<std::string, std::function<Layers(Step&)>>;

void add_elementwise_mappings(Mappings& mappings);
void add_movement_mappings(Mappings& mappings);
void add_reduction_mappings(Mappings& mappings);
void add_linear_mappings(Mappings& mappings);
void add_window_mappings(Mappings& mappings);
void add_image_mappings(Mappings& mappings);

// x[N,C,W] or x[N,C,H,W] as NHWC, where the first has a height of 1; and the way back.
Operand channels_last(const Operand& x);
OutputMapping channels_first(int rank);

// The input `index`, quantized by the scale and the optional zero point at the given inputs.
// Without a scale it is 1. Scales for each channel lie along `axis`.
struct QuantizationInputs {
  std::optional<size_t> scale;
  size_t zero_point;
  int axis = 0;
};
TensorType quantized_type(const Step& step, TensorType integers, const QuantizationInputs& inputs);
Operand quantized(const Step& step, size_t index, const QuantizationInputs& inputs);

}  // namespace assay::onnx
