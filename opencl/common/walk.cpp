#include "opencl/common/walk.h"

#include <algorithm>

namespace assay::opencl {
namespace {

// Enough to hide the cost of starting a work-item on a CPU.
constexpr int64_t elements_per_cpu_item = 16384;

bool continues(const Dimension& outer, const Dimension& inner) {
  for (size_t operand = 0; operand < outer.strides.size(); ++operand) {
    if (outer.strides[operand] != inner.strides[operand] * inner.size) return false;
  }
  return true;
}

// Several pieces share the cost of starting a work-item, once there are enough to fill the GPU.
int64_t gpu_steps(const Call& call, int64_t pieces) {
  const int64_t resident_items = device_of(call).compute_units * 2048;
  return vectors_per_item(call, pieces >= 8 * resident_items ? 2 : 1);
}

// A CPU steps cheaply from row to row along the innermost axis, so that should not be a short one.
void lengthen_innermost(Dimensions& dimensions) {
  constexpr int64_t fewest_rows = 4;
  if (dimensions.size() < 2) return;
  Dimension& inner = dimensions.back();
  Dimension& outer = dimensions[dimensions.size() - 2];
  if (inner.size < fewest_rows && outer.size > inner.size) std::swap(inner, outer);
}

}  // namespace

Dimensions broadcast(const Tensor& output, const std::vector<Tensor>& inputs) {
  Dimensions dimensions;
  for (int axis = -output.rank(); axis < 0; ++axis) {
    Dimension dimension{output.dim(axis), {output.stride(axis)}};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool varies = -axis <= inputs[i].rank() && inputs[i].dim(axis) != 1;
      dimension.strides[i + 1] = varies ? inputs[i].stride(axis) : 0;
    }
    dimensions.push_back(dimension);
  }
  return dimensions;
}

Dimensions simplified(const Dimensions& dimensions) {
  Dimensions kept;
  for (const Dimension& dimension : dimensions) {
    if (dimension.size == 0) return {dimension};
    if (dimension.size == 1) continue;
    if (!kept.empty() && continues(kept.back(), dimension)) {
      kept.back() = {kept.back().size * dimension.size, dimension.strides};
    } else {
      kept.push_back(dimension);
    }
  }
  if (kept.empty()) kept.push_back({1, {}});
  return kept;
}

Buffer upload_axes(const Call& call, const Dimensions& dimensions) {
  std::vector<Axis> axes;
  for (auto each = dimensions.rbegin(); each != dimensions.rend(); ++each) {
    axes.push_back({Divisor(each->size), each->strides});
  }
  return axes.empty() ? Buffer() : Buffer(call, axes);
}

Walk::Walk(const Call& call, const Split& split, const Dimensions& dimensions, Offsets origins) {
  plan_.origins = origins;
  plan(call, split, simplified(dimensions));
}

Walk Walk::over_rows(const Call& call, const Split& split, int64_t rows, int64_t length) {
  Walk walk;
  walk.plan(call, split, {{rows, {length, 1, 0}}, {length, {1, 0, 1}}});
  return walk;
}

void Walk::plan(const Call& call, const Split& split, Dimensions dimensions) {
  const Dimension row = dimensions.back();
  dimensions.pop_back();
  if (!split.gpu) lengthen_innermost(dimensions);
  int64_t rows = 1;
  bool ragged = plan_.origins[0] % split.lanes != 0;
  for (const Dimension& dimension : dimensions) {
    rows *= dimension.size;
    ragged = ragged || dimension.strides[0] % split.lanes != 0;
  }
  // Where the output's rows start between vectors, cut them at its vectors' edges all the same:
  // a GPU's cache absorbs unaligned loads, but not unaligned stores.
  const bool shifted = split.gpu && ragged && row.strides[0] == 1 && row.size >= 4 * split.lanes;
  plan_.shift_mask = shifted ? split.lanes - 1 : 0;
  plan_.piece_length = split.gpu ? split.lanes : elements_per_cpu_item;
  const int64_t pieces_per_row = divide_up(row.size + plan_.shift_mask, plan_.piece_length);
  plan_.pieces_per_row = Divisor(pieces_per_row);
  plan_.pieces = rows * pieces_per_row;
  plan_.row_length = row.size;
  plan_.strides = row.strides;
  plan_.rank = static_cast<int32_t>(dimensions.size());
  plan_.steps = static_cast<int32_t>(
      split.gpu ? gpu_steps(call, plan_.pieces)
                : divide_up(elements_per_cpu_item, std::max<int64_t>(row.size, split.lanes)));
  for (size_t axis = 0; axis < std::min(plan_.near.size(), dimensions.size()); ++axis) {
    const Dimension& dimension = dimensions[dimensions.size() - 1 - axis];
    plan_.near[axis] = {Divisor(dimension.size), dimension.strides};
  }
  axes_ = upload_axes(call, dimensions);
  grid_ = {divide_up(plan_.pieces, int64_t{plan_.steps} * split.group)};
}

}  // namespace assay::opencl
