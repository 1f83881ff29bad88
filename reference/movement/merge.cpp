// Ops that take each output element from one of several inputs.
#include <assay/schema.h>

#include <algorithm>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/movement/movement.h"

namespace assay {
namespace {

void resolve_concat(Signature& signature) {
  const TensorType& first = signature.inputs[0];
  const int axis = resolve_axis(signature);
  Shape shape = first.shape;
  int64_t length = 0;
  for (size_t position = 0; position < signature.inputs.size(); ++position) {
    const TensorType& x = signature.inputs[position];
    const std::string name = fmt::format("x[{}]", position);
    require_dtype(x, name, {first.dtype});
    require_rank(x, name, first.rank());
    shape[axis] = x.shape[axis];
    require_shape(x, name, shape);
    length = checked_add(length, x.shape[axis]);
  }
  shape[axis] = length;
  signature.outputs = {inherited(first, shape)};
}

Oracle concat_oracle(const Call& call) {
  const TensorType& y = call.outputs[0];
  const int axis = static_cast<int>(call.params.integer("axis"));
  std::vector<Rows> from;
  for (const Tensor& x : call.inputs) from.emplace_back(x.shape(), axis);
  return [&y, inputs = call.inputs, from, to = Rows(y.shape, axis)](size_t, int64_t index) {
    int64_t position = to.position_of(index);
    size_t input = 0;
    while (position >= from[input].length) position -= from[input++].length;
    return copy_of(inputs[input], from[input].index(to.row_of(index), position), y);
  };
}

void resolve_select(Signature& signature) {
  const TensorType& condition = signature.inputs[0];
  const TensorType& a = signature.inputs[1];
  const TensorType& b = signature.inputs[2];
  require_dtype(condition, "condition", {DType::boolean});
  require_dtype(b, "b", {a.dtype});
  signature.outputs = {
      inherited(a, broadcast_shapes(condition.shape, broadcast_shapes(a.shape, b.shape)))};
}

Oracle select_oracle(const Call& call) {
  const TensorType& y = call.outputs[0];
  std::vector<View> views;
  for (const Tensor& input : call.inputs) views.push_back(broadcast_view(input.shape(), y.shape));
  return [&y, inputs = call.inputs, views](size_t, int64_t index) {
    const size_t chosen = inputs[0].integer(views[0](index)) != 0 ? 1 : 2;
    return copy_of(inputs[chosen], views[chosen](index), y);
  };
}

// Under a condition that holds for whole rows, only one side of each is read.
Cost select_cost(const Signature& signature) {
  const Shape& condition = signature.inputs[0].shape;
  const bool picks_rows = condition.empty() || condition.back() == 1;
  const size_t larger_side =
      std::max(signature.inputs[1].byte_size(), signature.inputs[2].byte_size());
  return {.bytes = tensor_bytes(signature) - static_cast<double>(picks_rows ? larger_side : 0)};
}

// A pattern made for a and b could leave the condition all true.
void draw_condition(Tensor& condition, const Signature&, Fill, Random& random) {
  for (int64_t index = 0; index < condition.size(); ++index) {
    condition.set_integer(index, random.integer(0, 1));
  }
}

}  // namespace

void add_merge_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "concat",
      .summary = "Joins its inputs along an axis, requantizing them to the output's quantization.",
      .inputs = {{.name = "x", .repeats = true}},
      .params = {integer_param("axis", "0", "the axis that grows")},
      .dtypes = core_dtypes,
      .example = "concat f32:2x3 f32:2x5 axis=1",
      .fills = movement_fills(),
      .resolve = resolve_concat,
      .oracle = concat_oracle,
      .cost = cost_per_output(0),
      .family = "movement",
      .bound = movement_bound,
      .benchmarks = {"concat {dtype}:1024x512 {dtype}:1024x512 axis=1"},
      .draw = draw_concat,
  });
  catalogue.add({
      .name = "select",
      .summary = "a where the condition holds, and b elsewhere. All three broadcast.",
      .inputs = {{.name = "condition", .adjust = draw_condition}, {"a"}, {"b"}},
      .dtypes = core_dtypes,
      .example = "select bool:3x4 f32:3x4 f32:4",
      .fills = movement_fills(),
      .resolve = resolve_select,
      .oracle = select_oracle,
      .cost = select_cost,
      .case_dtype = output_dtype,
      .family = "movement",
      .bound = movement_bound,
      .benchmarks = {"select bool:1024x1024 {dtype}:1024x1024 {dtype}:1024x1024"},
      .draw = draw_select,
  });
}

}  // namespace assay
