// Ops whose output is the input seen through other strides.
#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"

namespace assay {
namespace {

void resolve_transpose(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  std::vector<int64_t> perm = signature.params.integers("perm");
  if (perm.empty()) {
    for (int axis = x.rank(); axis-- > 0;) perm.push_back(axis);
  }
  if (std::ssize(perm) != x.rank()) {
    refuse("perm has {} entries, but x has rank {}", perm.size(), x.rank());
  }
  for (int64_t& axis : perm) axis = normalize_axis(axis, x.rank());
  for (const int64_t axis : perm) {
    if (std::ranges::count(perm, axis) > 1) refuse("perm repeats axis {}", axis);
  }
  signature.params.set_integers("perm", perm);
  signature.outputs = {inherited(x, permuted_view(x.shape, perm).shape)};
}

Oracle transpose_oracle(const Call& call) {
  return copy_through(permuted_view(call.inputs[0].shape(), call.params.integers("perm")), call);
}

void resolve_tile(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const std::vector<int64_t> repeats = resolve_list(signature.params, "repeats", x.rank());
  require_range(signature.params, "repeats", 0, INT64_MAX);
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] = checked_multiply(shape[axis], repeats[axis]);
  }
  signature.outputs = {inherited(x, shape)};
}

// Tiling is broadcasting along a new axis before each of x's.
Oracle tile_oracle(const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Shape strides = dense_strides(shape);
  View view;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.shape.insert(view.shape.end(), {call.params.integers("repeats")[axis], shape[axis]});
    view.strides.insert(view.strides.end(), {0, strides[axis]});
  }
  return copy_through(view, call);
}

int64_t resolve_block(const Signature& signature) {
  require_rank(signature.inputs[0], "x", 4);
  require_range(signature.params, "block", 1, INT32_MAX);
  return signature.params.integer("block");
}

void resolve_depth_to_space(Signature& signature) {
  const int64_t block = resolve_block(signature);
  const Shape& x = signature.inputs[0].shape;
  if (x[3] % (block * block) != 0) {
    refuse("x has {} channels, which is no multiple of block squared, {}", x[3], block * block);
  }
  const Shape shape{x[0], checked_multiply(x[1], block), checked_multiply(x[2], block),
                    x[3] / (block * block)};
  signature.outputs = {inherited(signature.inputs[0], shape)};
}

Oracle depth_to_space_oracle(const Call& call) {
  const Shape& x = call.inputs[0].shape();
  const int64_t block = call.params.integer("block");
  const int64_t channels = call.outputs[0].shape[3];
  return copy_through(
      call.params.word("mode") == "dcr"
          ? permuted_view({x[0], x[1], x[2], block, block, channels}, {0, 1, 3, 2, 4, 5})
          : permuted_view({x[0], x[1], x[2], channels, block, block}, {0, 1, 4, 2, 5, 3}),
      call);
}

void resolve_space_to_depth(Signature& signature) {
  const int64_t block = resolve_block(signature);
  const Shape& x = signature.inputs[0].shape;
  if (x[1] % block != 0 || x[2] % block != 0) {
    refuse("the height and width, {} and {}, must be multiples of block, {}", x[1], x[2], block);
  }
  const Shape shape{x[0], x[1] / block, x[2] / block, checked_multiply(x[3], block * block)};
  signature.outputs = {inherited(signature.inputs[0], shape)};
}

Oracle space_to_depth_oracle(const Call& call) {
  const Shape& x = call.inputs[0].shape();
  const int64_t block = call.params.integer("block");
  const Shape blocks{x[0], x[1] / block, block, x[2] / block, block, x[3]};
  return copy_through(call.params.word("mode") == "dcr" ? permuted_view(blocks, {0, 1, 3, 2, 4, 5})
                                                        : permuted_view(blocks, {0, 1, 3, 5, 2, 4}),
                      call);
}

Op layout_op(Op op) {
  op.inputs = {{"x"}};
  op.dtypes = core_dtypes;
  op.fills = movement_fills();
  op.cost = cost_per_output(0);
  op.family = "movement";
  op.bound = movement_bound;
  return op;
}

}  // namespace

void add_layout_ops(Catalogue& catalogue) {
  catalogue.add(layout_op({
      .name = "transpose",
      .summary = "Permutes the axes of x.",
      .params = {list_param("perm", "", "the axis of x for each output axis; reversed if empty")},
      .example = "transpose f32:2x3x4 perm=0,2,1",
      .resolve = resolve_transpose,
      .oracle = transpose_oracle,
      .benchmarks = {"transpose {dtype}:1024x1024"},
      .draw = draw_transpose,
  }));
  catalogue.add(layout_op({
      .name = "tile",
      .summary = "Repeats x along each axis.",
      .params = {list_param("repeats", required, "the number of copies on each axis")},
      .example = "tile f32:2x3 repeats=2,4",
      .resolve = resolve_tile,
      .oracle = tile_oracle,
      .benchmarks = {"tile {dtype}:256x512 repeats=4,2"},
      .draw = draw_tile,
  }));
  const std::vector<Param> block_params{
      integer_param("block", required, "the side of a block of pixels"),
      word_param("mode", {"dcr", "crd"},
                 "the deep tensor's channels run row, column, channel (dcr) or channel, row, "
                 "column (crd)")};
  catalogue.add(layout_op({
      .name = "depth_to_space",
      .summary = "Spreads the channels of an NHWC image over blocks of pixels.",
      .params = block_params,
      .example = "depth_to_space f32:1x2x3x8 block=2",
      .resolve = resolve_depth_to_space,
      .oracle = depth_to_space_oracle,
      .benchmarks = {"depth_to_space {dtype}:1x56x56x256 block=2"},
      .draw = draw_depth_to_space,
  }));
  catalogue.add(layout_op({
      .name = "space_to_depth",
      .summary = "Folds blocks of pixels of an NHWC image into its channels.",
      .params = block_params,
      .example = "space_to_depth f32:1x4x6x2 block=2",
      .resolve = resolve_space_to_depth,
      .oracle = space_to_depth_oracle,
      .benchmarks = {"space_to_depth {dtype}:1x112x112x64 block=2"},
      .draw = draw_space_to_depth,
  }));
}

}  // namespace assay
