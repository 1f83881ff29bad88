// From an output element's flat index to the input elements that it depends on.
#pragma once

#include <assay/tensor.h>

#include <cstdint>

namespace assay {

// Maps the flat indices of `shape` to offset + the sum of coordinate * stride.
struct View {
  Shape shape = {};
  Shape strides = {};
  int64_t offset = 0;

  int64_t operator()(int64_t index) const {
    int64_t position = offset;
    for (size_t axis = shape.size(); axis-- > 1;) {
      position += index % shape[axis] * strides[axis];
      index /= shape[axis];
    }
    return shape.empty() ? position : position + index * strides[0];
  }
};

// NumPy's rule. Throws InputError.
Shape broadcast_shapes(const Shape& left, const Shape& right);
bool broadcasts_to(const Shape& from, const Shape& to);
// A dense tensor of shape `from`, seen at the shape that it broadcasts to.
View broadcast_view(const Shape& from, const Shape& to);

// A dense tensor seen with its axes in another order.
View permuted_view(const Shape& shape, const std::vector<int64_t>& order);

// A dense tensor as [outer, length, inner] round one axis. A row runs along that axis, and rows
// are numbered like the elements of the tensor without it.
struct Rows {
  Rows(const Shape& shape, int axis);

  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t count() const { return outer * inner; }
  int64_t index(int64_t row, int64_t position) const {
    return (row / inner * length + position) * inner + row % inner;
  }
  int64_t row_of(int64_t index) const { return index / inner / length * inner + index % inner; }
  int64_t position_of(int64_t index) const { return index / inner % length; }
};

}  // namespace assay
