#include "datasets/onnx/inference.h"

#include <assay/schema.h>

#include <algorithm>
#include <utility>

#include "datasets/onnx/resize_target.h"

namespace assay::onnx {
namespace {

// The output, then the keys and values with their past.
std::vector<Value> attention_outputs(Step& step) {
  const bool packed = step.rank(0) == 3;
  std::vector<Value> outputs;
  for (size_t index = 0; index < 3; ++index) {
    Shape shape = step.shape(index);
    if (std::ssize(shape) != (packed ? 3 : 4)) return {};
    if (packed) {
      const int64_t heads = step.integer(index == 0 ? "q_num_heads" : "kv_num_heads");
      if (heads < 1) return {};
      shape = {shape[0], heads, shape[1], shape[2] / heads};
    }
    const size_t past = index + 3;
    if (index > 0 && step.has_input(past) && step.rank(past) == 4) shape[2] += step.shape(past)[2];
    outputs.push_back({step.input(index).element, shape});
  }
  Shape& y = *outputs[0].shape;
  y[3] = outputs[2].shape->back();
  if (packed) y = {y[0], y[2], checked_multiply(y[1], y[3])};
  return outputs;
}

// Older releases of the library count the frames of a one-sided transform wrongly.
Value short_time_transform(Step& step) {
  const Integers hop = step.input_integers(1);
  const Integers frame = step.has_input(2) ? step.shape(2) : step.input_integers(3);
  if (step.rank(0) < 2 || hop.size() != 1 || frame.size() != 1 || hop[0] < 1 || frame[0] < 1)
    return {};
  const Shape& signal = step.shape(0);
  const int64_t bins = step.integer("onesided", 1) != 0 ? frame[0] / 2 + 1 : frame[0];
  return {step.input(0).element, Shape{signal[0], (signal[1] - frame[0]) / hop[0] + 1, bins, 2}};
}

// Gives the node the name of an older op whose outputs have the same shapes.
void restate(Step& step) {
  std::string& op = step.node.op;
  const auto drop = [&](std::initializer_list<std::string_view> names) {
    std::erase_if(step.node.attributes,
                  [&](const Attribute& attribute) { return is_one_of(attribute.name, names); });
  };
  drop({"saturate", "round_mode"});
  if (op.starts_with("Reduce") && step.opset >= 18) op = "ReduceSum";
  if (is_one_of(op, {"BitwiseAnd", "BitwiseOr", "BitwiseXor"})) op = "Add";
  if (is_one_of(op, {"AveragePool", "LpPool"}) && step.opset >= 18) {
    op = "MaxPool";
    drop({"count_include_pad", "p"});
  }
}

std::vector<Value> infer_standard(Step& step) {
  const std::string& op = step.node.op;
  if (is_one_of(op,
                {"Gelu", "GeGLU", "Log1p", "Expm1", "LogCumSumExp", "MeanVarianceNormalization",
                 "Swish", "SwiGLU", "Mish", "GroupNormalization", "RotaryEmbedding", "BitwiseNot",
                 "CumProd", "TensorScatter", "ScatterND", "ScatterElements", "Scatter"})) {
    return {{step.input(0).element, step.shape(0)}};
  }
  if (op == "CastLike") return {{step.input(1).element, step.shape(0)}};
  if (op == "Cast" && step.opset >= 6)
    return {{static_cast<Element>(step.integer("to")), step.shape(0)}};
  if (op == "Reshape" && !step.input(0).shape) {
    const Integers target = step.input_integers(1);
    if (std::ranges::any_of(target, [](int64_t size) { return size < 1; })) return {};
    return {{step.input(0).element, target}};
  }
  if (is_one_of(op, {"RMSNormalization", "SimplifiedLayerNormalization"}))
    return {{step.input(1).element, step.shape(0)}};
  if (op == "DequantizeLinear" && step.opset >= 19) {
    const auto stated = static_cast<Element>(step.integer("output_dtype", 0));
    return {{stated == Element::unknown ? step.input(1).element : stated, step.shape(0)}};
  }
  if (op == "QuantizeLinear" && step.opset >= 19) {
    const auto stated =
        static_cast<Element>(step.integer("output_dtype", static_cast<int>(Element::u8)));
    return {{step.has_input(2) ? step.input(2).element : stated, step.shape(0)}};
  }
  if (op == "STFT") return {short_time_transform(step)};
  if (op == "Attention") return attention_outputs(step);
  if ((op == "Resize" || op == "Upsample") &&
      step.word("coordinate_transformation_mode", "") != "tf_crop_and_resize") {
    return {{step.input(0).element, resize_target(step).sizes}};
  }
  if (op == "Squeeze" && !step.has_input(1) && !step.attribute("axes")) {
    Shape shape = step.shape(0);
    std::erase(shape, 1);
    return {{step.input(0).element, shape}};
  }
  restate(step);
  return infer_with_library(step);
}

}  // namespace

std::vector<Value> infer_outputs(Step step) {
  try {
    if (step.node.domain == "com.microsoft") return infer_runtime_outputs(step);
    return step.node.domain.empty() ? infer_standard(step) : infer_with_library(step);
  } catch (const NotMappable&) {
    return {};
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace assay::onnx
