// The outputs of ONNX Runtime's own ops, which ONNX's library does not know.
#include <assay/schema.h>

#include <algorithm>

#include "datasets/onnx/inference.h"

namespace assay::onnx {
namespace {

Value like_input(const Step& step, size_t index) {
  return {step.input(index).element, step.shape(index)};
}

const Shape& shape_of_rank(const Step& step, size_t index, int rank) {
  if (step.rank(index) != rank) decline("input {} should have rank {}", index, rank);
  return step.shape(index);
}

Value with_last_axis(Value value, int64_t length) {
  if (value.shape->empty()) decline("an input is a scalar");
  value.shape->back() = length;
  return value;
}

std::vector<Value> self_attention_outputs(Step& step) {
  const bool is_quantized = step.node.op == "QAttention";
  const size_t past = is_quantized ? 8 : 4;
  const int64_t width = shape_of_rank(step, 1, 2)[1] / 3;
  const Integers widths = step.integers("qkv_hidden_sizes", Integers{width});
  if (widths.empty()) return {};
  Value y = with_last_axis(like_input(step, 0), widths.back());
  if (is_quantized) y.element = step.input(2).element;
  if (!step.has_input(past)) return {y};
  Shape present = shape_of_rank(step, past, 5);
  if (step.integer("past_present_share_buffer", 0) == 0) present[3] += shape_of_rank(step, 0, 3)[1];
  return {y, {y.element, present}};
}

std::vector<Value> grouped_attention_outputs(Step& step) {
  const int64_t heads = step.integer("num_heads");
  const int64_t groups = step.integer("kv_num_heads");
  const Shape& query = shape_of_rank(step, 0, 3);
  if (heads < 1 || groups < 1 || groups > heads || heads > query[2]) return {};
  const int64_t size = query[2] / (step.has_input(1) ? heads : heads + 2 * groups);
  std::vector<Value> outputs{with_last_axis(like_input(step, 0), heads * size)};
  if (!step.has_input(3) || !step.has_input(4) || !step.input(6).elements) return outputs;
  for (const size_t past : {3, 4}) {
    Shape present = shape_of_rank(step, past, 4);
    for (const int64_t total : step.input_integers(6)) present[2] = std::max(present[2], total);
    outputs.push_back({step.input(past).element, present});
  }
  return outputs;
}

std::vector<Value> recurrent_outputs(Step& step) {
  const Shape& x = shape_of_rank(step, 0, 3);
  const int64_t directions = shape_of_rank(step, 1, 3)[0];
  const int64_t width = step.integer("hidden_size");
  const Value state{step.input(0).element, Shape{directions, x[1], width}};
  return {{state.element, Shape{x[0], directions, x[1], width}}, state, state};
}

}  // namespace

std::vector<Value> infer_runtime_outputs(Step& step) {
  const std::string& op = step.node.op;
  if (is_one_of(op, {"Gelu", "BiasGelu", "FastGelu", "QuickGelu", "BiasAdd", "BiasSoftmax",
                     "GroupNorm", "RotaryEmbedding", "MoE", "QMoE", "QLinearSigmoid",
                     "QLinearLeakyRelu", "QLinearSoftmax"})) {
    return {like_input(step, 0)};
  }
  if (is_one_of(op, {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"})) {
    return {like_input(step, 0), {}, {}, like_input(step, 0)};
  }
  if (is_one_of(op, {"MatMulNBits", "MatMulBnb4"})) {
    return {with_last_axis(like_input(step, 0), step.integer("N"))};
  }
  if (is_one_of(op, {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"})) {
    return {with_last_axis({step.input(2).element, step.shape(0)}, shape_of_rank(step, 1, 2)[1])};
  }
  if (op == "EmbedLayerNormalization") {
    const Shape& ids = shape_of_rank(step, 0, 2);
    const Value y{step.input(2).element, Shape{ids[0], ids[1], shape_of_rank(step, 2, 2)[1]}};
    return {y, {Element::s32, Shape{ids[0]}}, y};
  }
  if (op == "MultiHeadAttention") {
    const Shape& values = step.shape(2);
    const int64_t width = values.size() == 4 ? values[1] * values[3] : shape_of_rank(step, 2, 3)[2];
    return {with_last_axis(like_input(step, 0), width)};
  }
  if (is_one_of(op, {"Attention", "QAttention"})) return self_attention_outputs(step);
  if (op == "GroupQueryAttention") return grouped_attention_outputs(step);
  if (op == "DynamicQuantizeLSTM") return recurrent_outputs(step);
  if (is_one_of(op, {"FusedConv", "FusedGemm"})) {
    std::erase_if(step.node.attributes, [](const Attribute& attribute) {
      return attribute.name.starts_with("activation");
    });
    step.inputs.resize(std::min<size_t>(step.inputs.size(), 3));
    step.node = {
        .op = op.substr(5), .outputs = step.node.outputs, .attributes = step.node.attributes};
    step.opset = 13;
    return infer_with_library(step);
  }
  return {};
}

}  // namespace assay::onnx
