// Ops whose output is a strided view of their input.
#include <algorithm>

#include "opencl/elementwise/cast.h"
#include "opencl/kernels.h"
#include "opencl/movement/concat.h"
#include "opencl/movement/copy.h"

namespace assay::opencl {
namespace {

Run prepare_strided_slice(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  Dimensions view;
  int64_t origin = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto is_set = [&](const char* mask) { return (call.integer(mask) >> axis & 1) != 0; };
    const int64_t step = call.integers("strides")[axis];
    const int64_t last = x.dim(axis) - 1;
    int64_t begin = call.integers("begin")[axis];
    if (begin < 0) begin += x.dim(axis);
    if (!is_set("shrink_axis_mask")) {
      if (is_set("begin_mask")) begin = step > 0 ? 0 : last;
      // The output's shape already says where the slice ends.
      const int kept = static_cast<int>(view.size());
      view.push_back({y.dim(kept), {y.stride(kept), y.dim(kept) > 1 ? step * x.stride(axis) : 0}});
    }
    origin += std::max<int64_t>(std::min(begin, last), 0) * x.stride(axis);
  }
  return prepare_copy(call, 0, view, {0, origin});
}

Run prepare_transpose(const Call& call) {
  Dimensions view = broadcast(call.output(), {});
  for (size_t axis = 0; axis < view.size(); ++axis) {
    view[axis].strides[1] = call.input(0).stride(static_cast<int>(call.integers("perm")[axis]));
  }
  return prepare_copy(call, 0, view);
}

Run prepare_tile(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  Dimensions view;
  for (int axis = 0; axis < x.rank(); ++axis) {
    view.push_back({call.integers("repeats")[axis], {x.dim(axis) * y.stride(axis), 0}});
    view.push_back({x.dim(axis), {y.stride(axis), x.stride(axis)}});
  }
  return prepare_copy(call, 0, view);
}

// In the order of `space`, which is operand 0: image, row, row in the block, column, column in the
// block, channel.
Dimensions block_view(const Call& call, const Tensor& space, const Tensor& depth) {
  const int64_t block = call.integer("block");
  const int64_t channels = space.dim(3);
  const bool channels_last = call.word("mode") == "dcr";
  const int64_t cell = channels_last ? channels : 1;
  return {{depth.dim(0), {space.stride(0), depth.stride(0)}},
          {depth.dim(1), {block * space.stride(1), depth.stride(1)}},
          {block, {space.stride(1), block * cell}},
          {depth.dim(2), {block * space.stride(2), depth.stride(2)}},
          {block, {space.stride(2), cell}},
          {channels, {1, channels_last ? 1 : block * block}}};
}

Run prepare_depth_to_space(const Call& call) {
  return prepare_copy(call, 0, block_view(call, call.output(), call.input(0)));
}

Run prepare_space_to_depth(const Call& call) {
  Dimensions view = block_view(call, call.input(0), call.output());
  for (Dimension& dimension : view) std::swap(dimension.strides[0], dimension.strides[1]);
  std::sort(view.begin(), view.end(),
            [](const Dimension& a, const Dimension& b) { return a.strides[0] > b.strides[0]; });
  return prepare_copy(call, 0, view);
}

Run prepare_concat(const Call& call) {
  if (auto joined = prepare_joined_rows(call)) return *joined;
  const Tensor y = call.output();
  std::vector<Run> parts;
  int64_t origin = 0;
  for (int input = 0; input < call.input_count(); ++input) {
    const Tensor x = call.input(input);
    Dimensions view;
    for (int axis = 0; axis < x.rank(); ++axis) {
      view.push_back({x.dim(axis), {y.stride(axis), x.stride(axis)}});
    }
    parts.push_back(same_format(x, y) ? prepare_copy(call, input, view, {origin})
                                      : prepare_real_copy(call, input, view, {origin}));
    origin += x.dim(axis_of(call)) * y.stride(axis_of(call));
  }
  return [parts](const Call& call) {
    for (const Run& part : parts) part(call);
  };
}

}  // namespace

void add_views(plugin::Plugin& plugin) {
  add_kernel(plugin, "strided_slice", "copy", core_dtypes, ASSAY_STRIDED, prepare_strided_slice);
  add_kernel(plugin, "transpose", "tiles", core_dtypes, ASSAY_STRIDED, prepare_transpose);
  add_kernel(plugin, "tile", "copy", core_dtypes, ASSAY_STRIDED, prepare_tile);
  add_kernel(plugin, "depth_to_space", "copy", core_dtypes, ASSAY_STRIDED, prepare_depth_to_space);
  add_kernel(plugin, "space_to_depth", "copy", core_dtypes, ASSAY_STRIDED, prepare_space_to_depth);
  add_kernel(plugin, "concat", "copy", core_dtypes, ASSAY_STRIDED, prepare_concat);
}

}  // namespace assay::opencl
