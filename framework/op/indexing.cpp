#include "framework/op/indexing.h"

#include <algorithm>

#include <span>

#include "framework/support/text.h"

namespace assay {

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_longer = left.size() >= right.size();
  Shape result = left_longer ? left : right;
  const Shape& shorter = left_longer ? right : left;
  const size_t skipped = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[skipped + axis];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != size) {
      refuse("shapes {} and {} do not broadcast", shape_text(left), shape_text(right));
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

View broadcast_view(const Shape& from, const Shape& to) {
  if (from == to) return {{element_count(to)}, {1}};
  View view{to, Shape(to.size(), 0)};
  const Shape strides = dense_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) view.strides[to.size() - from.size() + axis] = strides[axis];
  }
  return view;
}

View permuted_view(const Shape& shape, const std::vector<int64_t>& order) {
  const Shape strides = dense_strides(shape);
  View view;
  for (const int64_t axis : order) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

Rows::Rows(const Shape& shape, int axis)
    : outer(element_count(std::span(shape).first(axis))),
      length(shape[axis]),
      inner(element_count(std::span(shape).subspan(axis + 1))) {}

}  // namespace assay
