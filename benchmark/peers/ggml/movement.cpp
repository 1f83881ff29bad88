// The ops that only move elements.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

// ggml counts axes from the innermost.
int axis_of(const Tensor& tensor, int64_t axis) {
  return tensor.rank() - 1 - static_cast<int>(axis);
}

Graph gather(const Call& call) {
  require(call.input(1).dtype() == ASSAY_S32, "the indices' dtype");
  require(is_float(call.output()), "the output's dtype");
  const Around around(call.input(0), call.integers("axis"));
  require(around.outer == 1, "an axis other than the first");
  Graph graph(call);
  Node table = graph.input(0, {around.inner, around.length, 1, 1});
  Node indices = graph.input(1, {call.input(1).size(), 1, 1, 1});
  return graph.finish(ggml_get_rows(graph.context(), table, indices));
}

Graph dequantize(const Call& call) {
  require(is_float(call.output()), "the output's dtype");
  const Tensor x = call.input(0);
  Graph graph(call);
  return graph.finish(graph.as_type(graph.input(0, rows_of(x, x.rank() - 1)), GGML_TYPE_F32));
}

template <typename Prepare>
void add_for_blocks(Plugin& plugin, const std::string& op, Prepare prepare) {
  plugin::Description description = needs(op, f32);
  description.name = op + "_blocks";
  description.op = op;
  for (const BlockFormat& format : block_formats) description.dtypes |= dtypes(format.dtype);
  plugin.add(std::move(description), prepare);
}

Graph transpose(const Call& call) {
  require_uniform(call, floats);
  const Tensor x = call.input(0);
  Graph graph(call);
  Node node = graph.input(0);
  Order order{0, 1, 2, 3};
  for (int axis = 0; axis < x.rank(); ++axis) {
    order[axis_of(x, call.integers("perm")[axis])] = axis_of(x, axis);
  }
  return graph.finish(ggml_cont(graph.context(), graph.permuted(node, order)));
}

Graph tile(const Call& call) {
  require_uniform(call, floats);
  const Shape whole = shape_of(call.output());
  Graph graph(call);
  return graph.finish(
      ggml_repeat_4d(graph.context(), graph.input(0), whole[0], whole[1], whole[2], whole[3]));
}

Graph concat(const Call& call) {
  require_uniform(call, floats);
  require(call.input_count() == 2, "it joins two tensors");
  Graph graph(call);
  const int axis = axis_of(call.output(), call.integer("axis"));
  return graph.finish(ggml_concat(graph.context(), graph.input(0), graph.input(1), axis));
}

}  // namespace

void add_movement(Plugin& plugin) {
  add_kernel(plugin, "gather", floats, gather);
  add_for_blocks(plugin, "gather", gather);
  add_for_blocks(plugin, "dequantize", dequantize);
  add_kernel(plugin, "transpose", floats, transpose);
  add_kernel(plugin, "tile", floats, tile);
  add_kernel(plugin, "concat", floats, concat);
}

}  // namespace assay::peers::ggml
