#include "datasets/onnx/layer.h"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "framework/op/indexing.h"

namespace assay::onnx {
namespace {

Operand seen_through(Operand operand, const View& view, const Shape& shape) {
  operand.type.shape = shape;
  if (!operand.elements) return operand;
  const auto moved = std::make_shared<Tensor>(TensorType{operand.elements->dtype(), shape});
  for (int64_t index = 0; index < moved->size(); ++index) {
    moved->set_integer(index, operand.elements->integer(view(index)));
  }
  operand.elements = moved;
  return operand;
}

}  // namespace

Operand Operand::reshaped(Shape shape) const {
  if (element_count(shape) != type.size()) {
    decline("an input of shape {} does not fit {}", shape_text(type.shape), shape_text(shape));
  }
  Operand result = *this;
  result.type.shape = std::move(shape);
  return result;
}

Operand Operand::permuted(const Integers& order) const {
  if (std::ssize(order) != type.rank()) {
    decline("an input of shape {} should have rank {}", shape_text(type.shape), order.size());
  }
  const View view = permuted_view(type.shape, order);
  return seen_through(*this, view, view.shape);
}

Operand Operand::broadcast(const Shape& shape) const {
  Shape own = type.shape;
  while (own.size() > shape.size() && own[0] == 1) own.erase(own.begin());
  if (broadcast_shapes(own, shape) != shape) {
    decline("an input of shape {} varies along more than {}", shape_text(type.shape),
            shape_text(shape));
  }
  return seen_through(*this, broadcast_view(own, shape), shape);
}

Operand Operand::converted(DType dtype) const {
  Operand result = *this;
  result.type.dtype = dtype;
  if (!elements || dtype == type.dtype) return result;
  const auto copy = std::make_shared<Tensor>(result.type);
  for (int64_t index = 0; index < copy->size(); ++index) {
    const double value = elements->stored(index);
    copy->set_stored(index, value);
    if (copy->stored(index) != value) {
      decline("{} cannot hold the value {}", assay::name_of(dtype), value);
    }
  }
  result.elements = copy;
  return result;
}

Operand Operand::as(Role new_role) const {
  Operand result = *this;
  result.role = new_role;
  return result;
}

Operand operand_of(const Value& value) {
  if (!value.shape || value.element == Element::unknown) decline("an input's shape is not known");
  const std::optional<DType> dtype = dtype_of(value.element);
  if (!dtype) decline("the dtype {} has no counterpart", name_of(value.element));
  return {{*dtype, *value.shape}, value.elements};
}

std::function<Shape(Shape)> reshape_to(Shape shape) {
  return [shape = std::move(shape)](const Shape&) { return shape; };
}

std::string list_text(const Integers& list) { return fmt::to_string(fmt::join(list, ",")); }

std::string real_text(double value) {
  const bool is_small_f32 = round_to(DType::f32, value) == value && std::abs(value) < 0x1p24;
  if (is_small_f32) return fmt::format("{}", static_cast<float>(value));
  return fmt::format("{}", value);
}

Integers first_axes(size_t count) {
  Integers axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int axis_in(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) decline("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace assay::onnx
