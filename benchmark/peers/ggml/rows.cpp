// Softmax, the norms and the reductions, which ggml has only along rows and only in f32.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

// The input as rows that run along the axes of a parameter.
Node rows_along(Graph& graph, const Call& call, const char* axes) {
  const Around around(call.input(0), call.integers(axes));
  require(around.inner == 1, "axes other than the last");
  return graph.input(0, {around.length, around.outer, 1, 1});
}

float epsilon_of(const Call& call) { return static_cast<float>(call.real("epsilon")); }

Graph softmax(const Call& call) {
  require_uniform(call, f32);
  Graph graph(call);
  return graph.finish(ggml_soft_max_ext(graph.context(), rows_along(graph, call, "axis"), nullptr,
                                        static_cast<float>(call.real("beta")), /*max_bias=*/0));
}

Graph masked_softmax(const Call& call) {
  const Tensor x = call.input(0);
  require(call.output().dtype() == ASSAY_F32, "the output's dtype");
  require((dtypes(call.input(1).dtype()) & (f32 | f16)) != 0, "the mask's dtype");
  require(call.integer("axis") == x.rank() - 1, "an axis other than the last");
  Graph graph(call);
  Node logits = graph.input(0);
  Node mask = graph.input(1);
  if (mask->ne[0] != logits->ne[0] || mask->ne[1] != logits->ne[1]) {  // ggml broadcasts matrices
    mask = ggml_repeat(graph.context(), mask, logits);
  }
  return graph.finish(ggml_soft_max_ext(graph.context(), logits, mask,
                                        static_cast<float>(call.real("beta")), /*max_bias=*/0));
}

Graph cumsum(const Call& call) {
  require_uniform(call, f32);
  require(!call.flag("exclusive") && !call.flag("reverse"), "exclusive or reverse");
  Graph graph(call);
  return graph.finish(ggml_cumsum(graph.context(), rows_along(graph, call, "axis")));
}

Graph norm(const Call& call) {
  require_uniform(call, f32);
  const Shape rows = rows_of(call.input(0), static_cast<int>(call.integer("axis")));
  const auto normalize = call.op() == "rms_norm" ? ggml_rms_norm : ggml_norm;
  Graph graph(call);
  const auto parameter = [&](int index) {
    require(call.input(index).size() == rows[0], "a gamma or beta that broadcasts");
    return graph.input(index, {rows[0], 1, 1, 1});
  };
  Node y = normalize(graph.context(), graph.input(0, rows), epsilon_of(call));
  y = ggml_mul(graph.context(), y, parameter(1));
  if (call.input_count() > 2) y = ggml_add(graph.context(), y, parameter(2));
  return graph.finish(y);
}

Graph l2_normalize(const Call& call) {
  require_uniform(call, f32);
  Graph graph(call);
  return graph.finish(
      ggml_l2_norm(graph.context(), rows_along(graph, call, "axis"), epsilon_of(call)));
}

Graph reduce(const Call& call) {
  require_uniform(call, f32);
  const auto operation = call.op() == "reduce_sum" ? ggml_sum_rows : ggml_mean;
  Graph graph(call);
  return graph.finish(operation(graph.context(), rows_along(graph, call, "axes")));
}

Graph arg_max(const Call& call) {
  require(call.flag("last"), "a tie goes to the highest index");
  Graph graph(call);
  return graph.finish(ggml_argmax(graph.context(), rows_along(graph, call, "axis")));
}

}  // namespace

void add_rows(Plugin& plugin) {
  add_kernel(plugin, "softmax", f32, softmax);
  add_kernel(plugin, "masked_softmax", f32, masked_softmax);
  add_kernel(plugin, "cumsum", f32, cumsum);
  add_kernel(plugin, "layer_norm", f32, norm);
  add_kernel(plugin, "rms_norm", f32, norm);
  add_kernel(plugin, "l2_normalize", f32, l2_normalize);
  add_kernel(plugin, "reduce_sum", f32, reduce);
  add_kernel(plugin, "reduce_mean", f32, reduce);
  add_kernel(plugin, "arg_max", f32, arg_max);
}

}  // namespace assay::peers::ggml
