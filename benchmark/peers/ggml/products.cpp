// fully_connected, matmul and attention. ggml multiplies rows by rows, and its results are f32.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

Graph fully_connected(const Call& call) {
  require_uniform(call, floats);
  Graph graph(call);
  Node sums = ggml_mul_mat(graph.context(), graph.weight(1, shape_of(call.input(1))), graph.input(0));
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

// What is added to the scores, so that query t sees keys 0 to t.
Node causal_mask(Graph& graph, int64_t queries, int64_t keys) {
  std::vector<ggml_fp16_t> mask(queries * keys, ggml_fp32_to_fp16(-INFINITY));
  for (int64_t query = 0; query < queries; ++query) {
    std::fill_n(&mask[query * keys], std::min(query + 1, keys), ggml_fp32_to_fp16(0));
  }
  return graph.constant(GGML_TYPE_F16, {keys, queries, 1, 1}, mask.data());
}

ReorderedGraph attention(const Call& call) {
  require_uniform(call, floats);
  ReorderedGraph graph(call);
  Node q = graph.as_type(graph.input(0), GGML_TYPE_F32);
  Node k = graph.input(1);
  Node mask = call.flag("causal") ? causal_mask(graph, q->ne[1], k->ne[1]) : nullptr;
  Node y = ggml_flash_attn_ext(graph.context(), q, k, graph.input(2), mask,
                               static_cast<float>(call.real("scale")), /*max_bias=*/0,
                               /*logit_softcap=*/0);
  constexpr Order heads_within_tokens{0, 2, 1, 3};
  return graph.finish(y, heads_within_tokens);
}

}  // namespace

void add_products(Plugin& plugin) {
  add_kernel(plugin, "fully_connected", floats, fully_connected);
  add_kernel(plugin, "matmul", floats, matmul);
  add_kernel(plugin, "attention", floats, attention);
}

}  // namespace assay::peers::ggml
