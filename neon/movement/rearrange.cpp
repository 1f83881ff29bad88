// Ops that are one strided copy of their input.
#include <algorithm>

#include "neon/families.h"
#include "neon/movement/strided_copy.h"
#include "neon/operands.h"

namespace assay::neon {
namespace {

struct View {
  Axes axes;
  int64_t source_offset = 0;
};

// Where a slice's bound falls, as in NumPy: a backward slice may stop at -1, before the start.
int64_t clamp_bound(int64_t bound, int64_t size, int64_t step) {
  if (bound < 0) bound += size;
  return step > 0 ? std::clamp<int64_t>(bound, 0, size) : std::clamp<int64_t>(bound, -1, size - 1);
}

// The output's shape already tells how many elements each axis takes, so `end` is not needed.
View slice_view(const Call& call) {
  const Tensor x = call.input(0), y = call.output();
  const auto from = byte_strides(x), to = byte_strides(y);
  const auto begins = call.integers("begin"), steps = call.integers("strides");
  View view;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.dim(axis), step = steps[axis];
    const auto masked = [&](const char* mask) { return (call.integer(mask) >> axis & 1) != 0; };
    if (masked("shrink_axis_mask")) {
      view.source_offset += clamp_bound(begins[axis], size, 1) * from[axis];
      continue;
    }
    const int64_t start = step > 0 ? 0 : size - 1;
    const int64_t first = masked("begin_mask") ? start : clamp_bound(begins[axis], size, step);
    view.source_offset += first * from[axis];
    const int kept = static_cast<int>(view.axes.size());
    view.axes.push_back({y.dim(kept), {to[kept], y.dim(kept) > 1 ? step * from[axis] : 0}});
  }
  return view;
}

View transpose_view(const Call& call) {
  const auto from = byte_strides(call.input(0)), to = byte_strides(call.output());
  const auto perm = call.integers("perm");
  View view;
  for (int axis = 0; axis < call.output().rank(); ++axis) {
    view.axes.push_back({call.output().dim(axis), {to[axis], from[perm[axis]]}});
  }
  return view;
}

View tile_view(const Call& call) {
  const Tensor x = call.input(0);
  const auto from = byte_strides(x), to = byte_strides(call.output());
  View view;
  for (int axis = 0; axis < x.rank(); ++axis) {
    view.axes.push_back({call.integers("repeats")[axis], {to[axis] * x.dim(axis), 0}});
    view.axes.push_back({x.dim(axis), {to[axis], from[axis]}});
  }
  return view;
}

// Batch, row, row in block, column, column in block, channel: strides[0] is the wide image's.
Axes block_axes(const Call& call, const Tensor& wide, const Tensor& deep) {
  const int64_t block = call.integer("block"), channels = wide.dim(3);
  const auto w = byte_strides(wide), d = byte_strides(deep);
  const bool channel_first = call.word("mode") == "crd";
  const int64_t cell = channel_first ? d[3] : channels * d[3];
  return {{deep.dim(0), {w[0], d[0]}},
          {deep.dim(1), {block * w[1], d[1]}},
          {block, {w[1], block * cell}},
          {deep.dim(2), {block * w[2], d[2]}},
          {block, {w[2], cell}},
          {channels, {w[3], channel_first ? block * block * d[3] : d[3]}}};
}

View depth_to_space_view(const Call& call) {
  return {block_axes(call, call.output(), call.input(0))};
}

View space_to_depth_view(const Call& call) {
  Axes axes = block_axes(call, call.input(0), call.output());
  for (Axis& axis : axes) std::swap(axis.strides[0], axis.strides[1]);
  // Into the output's order.
  std::swap(axes[2], axes[3]);
  if (call.word("mode") == "crd") std::rotate(axes.begin() + 3, axes.end() - 1, axes.end());
  return {axes};
}

void add_view(Plugin& plugin, const char* op, View (*view_of)(const Call&)) {
  add_variant(plugin, op, "copy", core_dtypes, ASSAY_STRIDED, [=](const Call& call) -> Run {
    const int64_t bytes = shared_encoding(call).bytes;
    const View view = view_of(call);
    return [copy = StridedCopy(view.axes, bytes), offset = view.source_offset](const Call& each) {
      copy(target_of(each), source_of(each) + offset, each.threads());
    };
  });
}

}  // namespace

void add_rearrange_kernels(Plugin& plugin) {
  add_view(plugin, "strided_slice", slice_view);
  add_view(plugin, "transpose", transpose_view);
  add_view(plugin, "tile", tile_view);
  add_view(plugin, "depth_to_space", depth_to_space_view);
  add_view(plugin, "space_to_depth", space_to_depth_view);
}

}  // namespace assay::neon
