#include "datasets/onnx/folding.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "framework/op/indexing.h"

namespace assay::onnx {
namespace {

constexpr int64_t most_elements_folded = 4096;

Value constant_of(Shape shape, const Integers& list) {
  const auto elements = std::make_shared<Tensor>(TensorType{DType::s64, shape});
  for (int64_t index = 0; index < elements->size(); ++index) {
    elements->set_integer(index, list[index]);
  }
  return {
      .element = Element::s64, .shape = std::move(shape), .elements = elements, .constant = true};
}

Value constant_of(Shape shape, const std::vector<double>& list) {
  const auto elements = std::make_shared<Tensor>(TensorType{DType::f32, shape});
  for (int64_t index = 0; index < elements->size(); ++index) elements->set_real(index, list[index]);
  return {
      .element = Element::f32, .shape = std::move(shape), .elements = elements, .constant = true};
}

Value constant_in(const Attribute& attribute) {
  switch (attribute.kind) {
    case Attribute::Kind::integer:
      return constant_of({}, attribute.integers);
    case Attribute::Kind::integers:
      return constant_of({std::ssize(attribute.integers)}, attribute.integers);
    case Attribute::Kind::real:
      return constant_of({}, attribute.reals);
    case Attribute::Kind::reals:
      return constant_of({std::ssize(attribute.reals)}, attribute.reals);
    default:
      return attribute.tensor;
  }
}

Value shape_of(Step& step) {
  const int64_t rank = step.rank(0);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(step.integer("start", 0));
  const int64_t end = std::max(start, clamped(step.integer("end", rank)));
  return constant_of({end - start},
                     Integers(step.shape(0).begin() + start, step.shape(0).begin() + end));
}

using Formula = std::function<double(int64_t index)>;

Formula binary_formula(const Step& step, const Shape& shape,
                       std::function<double(double, double)> function) {
  if (broadcast_shapes(step.shape(0), step.shape(1)) != shape) decline("its shapes do not fit");
  return [function = std::move(function), a = step.input_reals(0), b = step.input_reals(1),
          in_a = broadcast_view(step.shape(0), shape), in_b = broadcast_view(step.shape(1), shape)](
             int64_t index) { return function(a[in_a(index)], b[in_b(index)]); };
}

// For the ops of shape arithmetic that have no oracle.
Formula formula_of(Step& step, const Shape& shape) {
  const std::string& op = step.node.op;
  if (op == "ConstantOfShape") {
    const Attribute* value = step.attribute("value");
    const Tensor* element = value ? value->tensor.elements.get() : nullptr;
    if (value && (!element || element->size() != 1)) decline("its value is not known");
    return [constant = element ? element->real(0) : 0](int64_t) { return constant; };
  }
  if (op == "Range") {
    return [start = step.input_scalar(0), delta = step.input_scalar(2)](int64_t index) {
      return start + delta * static_cast<double>(index);
    };
  }
  if (op == "Mod") {
    return binary_formula(step, shape,
                          [truncates = step.integer("fmod", 0) != 0](double a, double b) {
                            return truncates ? std::fmod(a, b) : a - b * std::floor(a / b);
                          });
  }
  return nullptr;
}

// Runs the oracle, where the case's layout is the node's.
void evaluate(const Mapped& mapped, std::vector<Value>& outputs) {
  const std::vector<std::shared_ptr<const Tensor>> elements = mapped.oracle_outputs();
  for (size_t result = 0; result < std::min(elements.size(), mapped.layer.results.size());
       ++result) {
    const OutputMapping& way = mapped.layer.results[result];
    const bool same_layout =
        way.order.empty() && dtype_of(way.element) == elements[result]->dtype();
    if (way.output < outputs.size() && same_layout) outputs[way.output].elements = elements[result];
  }
}

}  // namespace

std::optional<Value> literal_output(Step step) {
  const std::string name = qualified_name(step.node.domain, step.node.op);
  try {
    if (name == "Constant" && step.node.attributes.size() == 1) {
      return constant_in(step.node.attributes[0]);
    }
    if (name == "Shape") return shape_of(step);
    if (name == "Size") return constant_of({}, Integers{element_count(step.shape(0))});
  } catch (const NotMappable&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void fold(Step step, const Mapper& mapper, std::vector<Value>& outputs) {
  const auto is_small = [](const Value& value) {
    return value.shape && dtype_of(value.element) &&
           element_count(*value.shape) <= most_elements_folded;
  };
  if (outputs.empty() || !step.node.domain.empty() || !std::ranges::all_of(outputs, is_small)) {
    return;
  }
  try {
    if (const Formula formula = formula_of(step, *outputs[0].shape)) {
      const auto elements = std::make_shared<Tensor>(operand_of(outputs[0]).type);
      for (int64_t index = 0; index < elements->size(); ++index) {
        elements->set_real(index, formula(index));
      }
      outputs[0].elements = elements;
      return;
    }
    for (const Mapped& mapped : mapper.map(std::move(step))) evaluate(mapped, outputs);
  } catch (const std::runtime_error&) {
    return;  // the elements stay unknown, and a node that needs them will say so
  }
}

}  // namespace assay::onnx
