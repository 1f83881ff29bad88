#include "datasets/onnx/mapper.h"

#include <algorithm>
#include <utility>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/map_layers.h"
#include "datasets/onnx/scan_mappings.h"
#include "framework/op/indexing.h"

namespace assay::onnx {
namespace {

Values values_of(const Tensor& elements, const TensorType& type) {
  return {tensor_of(type, elements.bytes())};
}

Shape permuted_shape(const Shape& shape, const Integers& order) {
  return order.empty() ? shape : permuted_view(shape, order).shape;
}

// Scales are only typical: a model of floats has none, and timings do not depend on them.
TensorType retyped_type(const Operand& operand, DType dtype) {
  const Shape& shape = operand.type.shape;
  if (is_float(dtype)) return {dtype, shape};
  switch (operand.role) {
    case Operand::Role::bias:
      return {DType::s32, shape};
    case Operand::Role::boxes:
      return {DType::qasymm16, shape, {.scales = {0.125F}, .zero_points = {0}}};
    case Operand::Role::weight:
      return {dtype, shape, {.scales = {0.01F}, .zero_points = {128}}};
    default:
      return {dtype, shape, {.scales = {0.05F}, .zero_points = {128}}};
  }
}

void retype(Operand& operand, DType dtype) {
  operand.type = retyped_type(operand, dtype);
  const std::shared_ptr<const Tensor> old = std::exchange(operand.elements, nullptr);
  if (!old || !operand.literal) return;
  const auto copy = std::make_shared<Tensor>(operand.type);
  for (int64_t index = 0; index < copy->size(); ++index) copy->set_real(index, old->real(index));
  operand.elements = copy;
}

}  // namespace

Value Mapped::onnx_output(size_t result) const {
  const OutputMapping& way = layer.results[result];
  const Shape shape = permuted_shape(bare.signature.outputs[result].shape, way.order);
  return {way.element, way.reshape ? way.reshape(shape) : shape};
}

Case Mapped::with_elements(bool literals_only) const {
  Case filled = bare;
  for (size_t index = 0; index < layer.inputs.size(); ++index) {
    const Operand& input = layer.inputs[index];
    if (input.elements && (input.literal || !literals_only)) {
      filled.values[index] = values_of(*input.elements, bare.signature.inputs[index]);
    }
  }
  return filled;
}

std::vector<std::shared_ptr<const Tensor>> Mapped::oracle_outputs() const {
  const auto is_known = [](const Operand& input) { return input.elements != nullptr; };
  if (!std::ranges::all_of(layer.inputs, is_known)) return {};
  std::vector<Tensor> inputs;
  for (const Values& values : with_elements(/*literals_only=*/false).values) {
    inputs.push_back(*values.tensor);
  }
  const Oracle oracle = bare.op->oracle({inputs, bare.signature.params, bare.signature.outputs});
  std::vector<std::shared_ptr<const Tensor>> outputs;
  for (const TensorType& type : bare.signature.outputs) {
    const auto elements = std::make_shared<Tensor>(type);
    for (int64_t index = 0; index < elements->size(); ++index) {
      const Bounded element = oracle(outputs.size(), index);
      if (element.stored) {
        elements->set_integer(index, *element.stored);
      } else {
        elements->set_real(index, element.value);
      }
    }
    outputs.push_back(elements);
  }
  return outputs;
}

Values Mapped::golden(size_t result, const Value& output) const {
  const TensorType& type = bare.signature.outputs[result];
  const Integers& order = layer.results[result].order;
  Operand golden = operand_of(output).reshaped(permuted_shape(type.shape, order));
  Integers inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) {
    inverse[order[axis]] = static_cast<int64_t>(axis);
  }
  if (!order.empty()) golden = golden.permuted(inverse);
  return values_of(*golden.converted(type.dtype).elements, type);
}

Mapper::Mapper(LineContext context) : context_(std::move(context)) {
  add_elementwise_mappings(mappings_);
  add_movement_mappings(mappings_);
  add_indexing_mappings(mappings_);
  add_scan_mappings(mappings_);
  add_reduction_mappings(mappings_);
  add_layer_mappings(mappings_);
  add_linear_mappings(mappings_);
  add_window_mappings(mappings_);
  add_image_mappings(mappings_);
  add_conversion_mappings(mappings_);
  add_packed_weight_mappings(mappings_);
  add_runtime_attention_mappings(mappings_);
  add_expert_mappings(mappings_);
  add_einsum_mapping(mappings_);
  add_composite_mappings(mappings_);
  add_fused_mappings(mappings_);
  add_runtime_quantized_mappings(mappings_);
}

std::vector<Mapped> Mapper::map(Step step) const {
  const auto mapping = mappings_.find(qualified_name(step.node.domain, step.node.op));
  if (mapping == mappings_.end()) {
    if (step.node.op == "Shape") step.shape(0);  // which is why it is no constant
    if (is_one_of(step.node.op, {"Range", "ConstantOfShape"})) {
      decline("it depends on values that are not constant");
    }
    decline("no op corresponds to it");
  }
  if (step.opset < 1 || step.opset > newest_opset) {
    decline("opset {} is not one of those known, 1 to {}", step.opset, newest_opset);
  }
  step.ignore({"consumed_inputs"});  // a hint for memory planning in opset 1
  step.mapper = this;
  std::vector<Mapped> result;
  try {
    for (Layer& layer : mapping->second(step)) {
      for (OutputMapping& way : layer.results) {
        if (way.element == Element::unknown) way.element = step.input(0).element;
        if (!step.has_output(way.output)) way.output = inner_result;
      }
      result.push_back(parse(std::move(layer)));
    }
  } catch (const InputError& error) {
    throw NotMappable(error.what());
  }
  for (const Attribute& attribute : step.node.attributes) {
    if (!step.consulted.contains(attribute.name)) {
      decline("the attribute {} has no counterpart", attribute.name);
    }
  }
  return result;
}

Mapped Mapper::retyped(const Mapped& mapped, DType dtype) const {
  Layer layer = mapped.layer;
  // The conversions, which state their output, have a float side even in a quantized model.
  const bool stays_float = layer.out || !mapped.bare.op->dtypes.contains(dtype);
  if (!is_float(dtype) && stays_float) return mapped;
  for (Operand& input : layer.inputs) {
    if (float_dtypes.contains(input.type.dtype)) retype(input, dtype);
  }
  if (layer.out && float_dtypes.contains(layer.out->dtype)) layer.out->dtype = dtype;
  return parse(std::move(layer));
}

Mapped Mapper::parse(Layer layer) const {
  std::string line = layer.op;
  for (const Operand& input : layer.inputs) line += " " + type_text(input.type);
  line += " " + layer.params;
  if (layer.out) line += " out=" + element_text(*layer.out);
  try {
    Case bare = parse_case(line, context_).value();
    return {std::move(layer), std::move(bare)};
  } catch (const InputError& error) {
    throw NotMappable(error.what());
  }
}

}  // namespace assay::onnx
