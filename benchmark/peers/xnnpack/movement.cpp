// The ops that only move elements, for which XNNPACK knows just an element's size.
#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

// Calls `prepare(steps)` with the steps for elements of 4, 2 or 1 bytes.
template <typename Prepare>
Operator by_size(const Call& call, Prepare prepare, auto four_bytes, auto two_bytes,
                 auto one_byte) {
  require_uniform(call, floats | q8);
  require_same_quantization(call.input(0), call.output());
  if (call.output().dtype() == ASSAY_F16) return prepare(two_bytes);
  return call.output().quantized() ? prepare(one_byte) : prepare(four_bytes);
}

Operator strided_slice(const Call& call) {
  const auto prepare = [&](auto steps) {
    const Shape shape = shape_of(call.input(0));
    Shape firsts;
    Shape counts;
    for (const Range& range : forward_ranges(call)) {
      require(range.step == 1, "a stride");
      firsts.push_back(range.first);
      counts.push_back(range.count);
    }
    return reshaped(call, steps, create(steps.create, 0), shape.size(), shape.data(), firsts.data(),
                    counts.data());
  };
  return by_size(call, prepare, STEPS_OF(slice_nd_x32), STEPS_OF(slice_nd_x16),
                 STEPS_OF(slice_nd_x8));
}

Operator transpose(const Call& call) {
  require(call.input(0).rank() > 0, "a scalar");
  const auto prepare = [&](auto steps) {
    const Shape shape = shape_of(call.input(0));
    const Shape order = as_sizes(call.integers("perm"));
    return reshaped(call, steps, create(steps.create, 0), shape.size(), shape.data(), order.data());
  };
  return by_size(call, prepare, STEPS_OF(transpose_nd_x32), STEPS_OF(transpose_nd_x16),
                 STEPS_OF(transpose_nd_x8));
}

auto between_space_and_depth(const Call& call) {
  require(call.word("mode") == "dcr", "the mode crd");
  return [&](auto steps) {
    const Tensor x = call.input(0);
    return reshaped(call, steps, create(steps.create, call.integer("block"), 0), x.dim(0), x.dim(1),
                    x.dim(2), x.dim(3), unasked, unasked, unasked);
  };
}

Operator depth_to_space(const Call& call) {
  return by_size(call, between_space_and_depth(call), STEPS_OF(depth_to_space_nhwc_x32),
                 STEPS_OF(depth_to_space_nhwc_x16), STEPS_OF(depth_to_space_nhwc_x8));
}

Operator space_to_depth(const Call& call) {
  return by_size(call, between_space_and_depth(call), STEPS_OF(space_to_depth_nhwc_x32),
                 STEPS_OF(space_to_depth_nhwc_x16), STEPS_OF(space_to_depth_nhwc_x8));
}

}  // namespace

void add_movement(Plugin& plugin) {
  add_kernel(plugin, "strided_slice", floats | q8, strided_slice);
  add_kernel(plugin, "transpose", floats | q8, transpose);
  add_kernel(plugin, "depth_to_space", floats | q8, depth_to_space);
  add_kernel(plugin, "space_to_depth", floats | q8, space_to_depth);
}

}  // namespace assay::peers::xnnpack
