// ONNX Runtime's ops on 8-bit tensors.
#include <utility>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

// Runs the mapping of a standard op on some of the node's inputs. An image that is NHWC already
// stays so.
Layer restated(Step& step, const Mapping& standard, const std::vector<size_t>& inputs) {
  constexpr int64_t opset_with_numpy_rules = 13;
  const bool is_nhwc = step.node.op == "NhwcMaxPool" || step.integer("channels_last", 0) != 0;
  Step plain = step;
  plain.opset = step.node.op == "QLinearSoftmax" ? step.integer("opset") : opset_with_numpy_rules;
  plain.inputs.clear();
  for (const size_t index : inputs) {
    plain.inputs.push_back(step.has_input(index) ? step.inputs[index] : std::nullopt);
  }
  if (is_nhwc) plain.inputs[0] = value_of(operand(plain, 0).permuted({0, 3, 1, 2}));
  Layer layer = standard(plain).front();
  if (is_nhwc) layer.results[0] = {.element = layer.results[0].element};
  step.consulted.merge(plain.consulted);
  return layer;
}

// Each of `inputs` is followed by its scale and its zero point, and so is `output_scale` by its.
Layers on_quantized(Step& step, const Mapping& standard, const std::vector<size_t>& inputs,
                    size_t output_scale) {
  if (inputs.empty()) decline("it has no inputs");
  Layer layer = restated(step, standard, inputs);
  layer.out = quantized_type(step, layer.inputs[0].type, {output_scale, output_scale + 1});
  layer.results[0].element = step.input(inputs[0]).element;
  for (size_t index = 0; index < inputs.size(); ++index) {
    TensorType& type = layer.inputs[index].type;
    type = quantized_type(step, type, {inputs[index] + 1, inputs[index] + 2});
  }
  return {layer};
}

Layers quantized_concat(Step& step, const Mapping& concat) {
  std::vector<size_t> inputs;
  for (size_t index = 2; index < step.inputs.size(); index += 3) inputs.push_back(index);
  return on_quantized(step, concat, inputs, /*output_scale=*/0);
}

Layers quantized_gemm(Step& step) {
  if (step.real("alpha", 1) != 1) decline("an alpha other than 1 has no counterpart");
  const Operand a = quantized(step, 0, {.scale = 1, .zero_point = 2});
  const Operand b = quantized(step, 3, {.scale = 4, .zero_point = 5});
  Layer layer =
      rows_by_weights("fully_connected", step.integer("transA", 0) != 0 ? transposed(a) : a,
                      step.integer("transB", 0) != 0 ? b : transposed(b));
  if (step.has_input(6)) add_bias(layer, operand(step, 6));
  layer.out = {DType::f32};
  layer.results[0].element = Element::f32;
  if (step.has_input(7)) {
    layer.out = quantized_type(step, operand(step, 8).type, {.scale = 7, .zero_point = 8});
    layer.results[0].element = step.input(8).element;
  }
  return {layer};
}

Layers integer_matmul_to_float(Step& step) {
  Layer layer = numpy_product(quantized(step, 0, {.scale = 2, .zero_point = 4}),
                              quantized_weights(step, 1, {.scale = 3, .zero_point = 5}),
                              step.input(1).constant);
  layer.out = {operand(step, 2).type.dtype};
  Chain chain(step);
  const Operand y = chain.add(std::move(layer));
  if (step.has_input(6)) chain.add({"add", {y, operand(step, 6)}});
  return chain.finish();
}

// What the codes of DynamicQuantizeLinear stand for, if x's elements are known.
Operand as_if_quantized(const Step& step, const Operand& x) {
  if (!x.elements) return x;
  const std::vector<Operand> parts =
      Chain(step).results_of({"dynamic_quantize", {x}, "span=0 symmetric=false", {{}, {}, {}}});
  const Tensor& codes = *parts[0].elements;
  const double scale = parts[1].elements->real(0);
  const double zero_point = parts[2].elements->real(0);
  return computed_operand(step, x.type,
                          [&](int64_t index) { return scale * (codes.real(index) - zero_point); });
}

// One kernel, whose contract says how it quantizes the activations. A test's are rounded as its
// expected output has them.
Layers dynamic_matmul(Step& step) {
  if (step.rank(1) != 2) decline("B is not a matrix");
  Layer layer =
      rows_by_weights("fully_connected", as_if_quantized(step, operand(step, 0)),
                      transposed(quantized_weights(step, 1, {.scale = 2, .zero_point = 3})));
  if (step.has_input(4)) add_bias(layer, operand(step, 4));
  return {layer};
}

}  // namespace

void add_runtime_quantized_mappings(Mappings& mappings) {
  const auto add = [&](const std::string& op, Mapping mapping) {
    mappings["com.microsoft." + op] = std::move(mapping);
  };
  for (const std::string op : {"Add", "Mul"}) {
    add("QLinear" + op, [standard = mappings.at(op)](Step& step) {
      return on_quantized(step, standard, {0, 3}, /*output_scale=*/6);
    });
  }
  for (const std::string op :
       {"Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool"}) {
    add("QLinear" + op, [standard = mappings.at(op)](Step& step) {
      return on_quantized(step, standard, {0}, /*output_scale=*/3);
    });
  }
  add("QLinearConcat",
      [concat = mappings.at("Concat")](Step& step) { return quantized_concat(step, concat); });
  add("QLinearConv", [conv = mappings.at("QLinearConv")](Step& step) {
    return Layers{restated(step, conv, {0, 1, 2, 3, 4, 5, 6, 7, 8})};
  });
  add("NhwcMaxPool",
      [pool = mappings.at("MaxPool")](Step& step) { return Layers{restated(step, pool, {0})}; });
  add("QGemm", quantized_gemm);
  add("MatMulIntegerToFloat", integer_matmul_to_float);
  add("DynamicQuantizeMatMul", dynamic_matmul);
}

}  // namespace assay::onnx
