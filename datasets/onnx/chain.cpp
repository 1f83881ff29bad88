#include "datasets/onnx/chain.h"

#include <utility>

#include "datasets/onnx/mapper.h"
#include "framework/op/indexing.h"

namespace assay::onnx {

std::vector<Operand> Chain::results_of(const Layer& layer) const {
  const Mapped mapped = step_.mapper->parse(layer);
  const std::vector<std::shared_ptr<const Tensor>> elements = mapped.oracle_outputs();
  std::vector<Operand> results;
  for (const OutputMapping& way : layer.results) {
    Operand result{mapped.bare.signature.outputs.at(results.size())};
    if (!elements.empty()) result.elements = elements[results.size()];
    if (!way.order.empty()) result = result.permuted(way.order);
    if (way.reshape) result = result.reshaped(way.reshape(result.type.shape));
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<Operand> Chain::add_all(Layer layer) {
  std::vector<Operand> results = results_of(layer);
  for (size_t result = 0; result < results.size(); ++result) {
    OutputMapping& way = layer.results[result];
    way.output = inner_result;
    if (way.element == Element::unknown) way.element = element_of(results[result].type.dtype);
  }
  layers_.push_back(std::move(layer));
  return results;
}

Operand Chain::add_with(std::string op, const Operand& x, double constant) {
  return add({std::move(op), {x, scalar_operand(x.type.dtype, constant)}});
}

Operand Chain::add_scaling(const Operand& x, double factor) {
  if (factor == 1) return x;
  if (!is_float(x.type.dtype)) decline("a factor of {} on integers has no counterpart", factor);
  return add_with("mul", x, factor);
}

Operand Chain::add_cast(const Operand& x, DType dtype) {
  return add({.op = "cast", .inputs = {x}, .out = TensorType{dtype}});
}

void Chain::set_output(size_t output, size_t result) {
  layers_.back().results.at(result).output = output;
}

Layers Chain::finish(std::optional<Shape> shape) {
  set_output(0);
  if (shape) layers_.back().results[0].reshape = reshape_to(*shape);
  return std::move(layers_);
}

Operand scalar_operand(DType dtype, double value) {
  const auto element = std::make_shared<Tensor>(TensorType{dtype});
  element->set_real(0, value);
  return {.type = element->type(), .elements = element, .literal = true};
}

Operand computed_operand(const Step& step, const TensorType& type,
                         const std::function<double(int64_t index)>& formula) {
  if (!step.input(0).elements) return {type};
  const auto elements = std::make_shared<Tensor>(type);
  for (int64_t index = 0; index < elements->size(); ++index) {
    elements->set_real(index, formula(index));
  }
  return {type, elements};
}

Operand absent_operand() {
  const TensorType type{DType::f32, {0}};
  return {type, std::make_shared<Tensor>(type)};
}

Operand sliced(const Operand& x, int axis, int64_t first, int64_t length) {
  if (first < 0 || length < 0 || length > x.type.shape[axis_in(axis, x.type.rank())] - first) {
    decline("an input of shape {} is too short", shape_text(x.type.shape));
  }
  Operand part = x;
  part.type.shape[axis] = length;
  if (!x.elements) return part;
  const Shape strides = dense_strides(x.type.shape);
  const View view{part.type.shape, strides, first * strides[axis]};
  const auto elements = std::make_shared<Tensor>(TensorType{x.elements->dtype(), view.shape});
  for (int64_t index = 0; index < elements->size(); ++index) {
    elements->set_integer(index, x.elements->integer(view(index)));
  }
  part.elements = elements;
  return part;
}

Value value_of(const Operand& operand) {
  return {element_of(operand.type.dtype), operand.type.shape, operand.elements};
}

}  // namespace assay::onnx
