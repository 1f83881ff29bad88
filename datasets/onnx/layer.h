// What a node becomes: a case line in the making, with the way back to ONNX's layout.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "datasets/onnx/step.h"

namespace assay::onnx {

struct Operand {
  // What retyping a model to 8 bits makes of it.
  enum class Role : uint8_t { data, weight, bias, boxes };

  TensorType type;
  // The elements in order, if they are known.
  std::shared_ptr<const Tensor> elements = {};
  Role role = Role::data;
  // The elements decide the work, so a model's line keeps them.
  bool literal = false;

  Operand reshaped(Shape shape) const;
  Operand permuted(const Integers& order) const;
  Operand broadcast(const Shape& shape) const;
  // Declines if that changes an element.
  Operand converted(DType dtype) const;
  Operand as(Role new_role) const;
};

Operand operand_of(const Value& value);
inline Operand operand(const Step& step, size_t input) { return operand_of(step.input(input)); }

// An output of the case, permuted by `order` and then reshaped, is the node's output `output`.
struct OutputMapping {
  size_t output = 0;
  Element element = Element::unknown;  // if left so, that of the node's first input
  Integers order = {};
  std::function<Shape(Shape)> reshape = {};
};

struct Layer {
  std::string op;
  std::vector<Operand> inputs;
  std::string params = {};
  std::vector<OutputMapping> results = {{}};
  std::optional<TensorType> out = {};  // its shape is not used
};

// An OutputMapping::reshape.
std::function<Shape(Shape)> reshape_to(Shape shape);

// "1,2,3"
std::string list_text(const Integers& list);
// The shortest text that gives the same f32, so that 1e-5 stays 1e-05.
std::string real_text(double value);
// 0, 1, ..., count - 1
Integers first_axes(size_t count);
// Counts a negative axis from the end.
int axis_in(int64_t axis, int rank);

}  // namespace assay::onnx
