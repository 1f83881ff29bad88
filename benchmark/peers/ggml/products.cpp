// fully_connected and matmul. ggml multiplies rows by rows, and its results are f32.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

Graph fully_connected(const Call& call) {
  require_uniform(call, floats);
  Graph graph(call);
  Node sums =
      ggml_mul_mat(graph.context(), graph.weight(1, shape_of(call.input(1))), graph.input(0));
  return graph.finish(graph.with_bias_and_clamp(sums, {sums->ne[0], 1, 1, 1}));
}

// An operand of matmul. Beyond four axes the batches are merged into one.
Node operand(Graph& graph, const Call& call, int index, bool transpose) {
  const Tensor tensor = call.input(index);
  const Tensor y = call.output();
  const int64_t batches = tensor.size(0, tensor.rank() - 2);
  Shape shape{tensor.dim(-1), tensor.dim(-2), batches, 1};
  if (y.rank() <= GGML_MAX_DIMS) {
    shape = shape_of(tensor);
  } else {
    require(batches == 1 || batches == y.size(0, y.rank() - 2), "this broadcast of the batches");
  }
  Node node = graph.input(index, shape);
  return transpose ? ggml_cont(graph.context(), ggml_transpose(graph.context(), node)) : node;
}

// Since b is not constant, turning its columns into rows is timed.
Graph matmul(const Call& call) {
  require_uniform(call, floats);
  Graph graph(call);
  Node a = operand(graph, call, 0, call.flag("transpose_a"));
  Node b = operand(graph, call, 1, !call.flag("transpose_b"));
  if (a->ne[2] < b->ne[2] || a->ne[3] < b->ne[3]) {  // ggml broadcasts only b
    a = ggml_repeat_4d(graph.context(), a, a->ne[0], a->ne[1], std::max(a->ne[2], b->ne[2]),
                       std::max(a->ne[3], b->ne[3]));
  }
  return graph.finish(ggml_mul_mat(graph.context(), b, a));
}

}  // namespace

void add_products(Plugin& plugin) {
  add_kernel(plugin, "fully_connected", floats, fully_connected);
  add_kernel(plugin, "matmul", floats, matmul);
}

}  // namespace assay::peers::ggml
