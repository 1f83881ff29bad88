#include "graph.h"

namespace assay::peers::ggml {
namespace {

using Binary = Node (*)(ggml_context*, Node, Node);
using Unary = Node (*)(ggml_context*, Node);

Shape last_axis_as_rows(const Tensor& tensor) { return rows_of(tensor, tensor.rank() - 1); }

Graph binary(const Call& call, Binary operation) {
  require_uniform(call, floats);
  const Tensor y = call.output();
  Graph graph(call);
  if (call.input(0).size() == y.size() && call.input(1).size() == y.size()) {
    const Shape rows = last_axis_as_rows(y);
    return graph.finish(operation(graph.context(), graph.input(0, rows), graph.input(1, rows)));
  }
  const Shape whole = shape_of(y);
  Node a = graph.input(0);
  if (ggml_nelements(a) != y.size()) {  // ggml broadcasts only b
    a = ggml_repeat_4d(graph.context(), a, whole[0], whole[1], whole[2], whole[3]);
  }
  return graph.finish(operation(graph.context(), a, graph.input(1)));
}

template <typename Operation, typename... Settings>
Graph unary(const Call& call, Operation operation, Settings... settings) {
  require_uniform(call, floats);
  Graph graph(call);
  Node x = graph.input(0, last_axis_as_rows(call.input(0)));
  return graph.finish(operation(graph.context(), x, settings...));
}

Graph clamp(const Call& call) {
  return unary(call, ggml_clamp, static_cast<float>(call.real("min")),
               static_cast<float>(call.real("max")));
}

Graph leaky_relu(const Call& call) {
  return unary(call, ggml_leaky_relu, static_cast<float>(call.real("alpha")), /*inplace=*/false);
}

Graph elu(const Call& call) {
  require(call.real("alpha") == 1, "alpha");
  return unary(call, ggml_elu);
}

Graph gelu_by_erf(const Call& call) {
  require(call.word("approximate") == "none", "the approximation by tanh");
  return unary(call, ggml_gelu_erf);
}

Graph gelu_by_tanh(const Call& call) {
  require(call.word("approximate") == "tanh", "the formula with erf");
  return unary(call, ggml_gelu);
}

// ggml_gelu rounds x to f16, and looks its result up in a table of f16.
plugin::Description table_needs(const std::string& /*op*/, uint32_t kind) {
  return {.contract = kind == f32 ? "ulp=16384 abs=1.2e-4" : ""};
}

ggml_glu_op gate_of(const Call& call) {
  const std::string_view activation = call.word("activation");
  if (activation == "silu") return GGML_GLU_OP_SWIGLU;
  if (activation == "gelu") return GGML_GLU_OP_GEGLU_ERF;
  require(activation == "relu", "this activation");
  return GGML_GLU_OP_REGLU;
}

Graph gated_activation(const Call& call) {
  require_uniform(call, f32);
  const auto alpha = static_cast<float>(call.real("alpha"));
  const auto limit = static_cast<float>(call.real("limit"));
  const Shape rows = last_axis_as_rows(call.output());
  Graph graph(call);
  Node gate = graph.input(0, rows);
  Node up = graph.input(1, rows);
  if (call.word("activation") == "silu" && call.real("shift") == 1) {
    return graph.finish(ggml_swiglu_oai(graph.context(), gate, up, alpha, limit));
  }
  require(alpha == 1 && std::isinf(limit) && call.real("shift") == 0, "alpha, limit or shift");
  return graph.finish(ggml_glu_split(graph.context(), gate, up, gate_of(call)));
}

Graph cast(const Call& call) {
  const Tensor y = call.output();
  require((dtypes(y.dtype()) & floats) != 0, "the output's dtype");
  Graph graph(call);
  Node x = graph.input(0, last_axis_as_rows(y));
  return graph.finish(ggml_cast(graph.context(), x, type_of(y)));
}

constexpr std::pair<const char*, Binary> binary_ops[] = {
    {"add", ggml_add}, {"sub", ggml_sub}, {"mul", ggml_mul}, {"div", ggml_div}};

// Not round: ggml's takes a tie away from 0.
constexpr std::pair<const char*, Unary> unary_ops[] = {
    {"abs", ggml_abs},           {"neg", ggml_neg},   {"relu", ggml_relu},
    {"sigmoid", ggml_sigmoid},   {"tanh", ggml_tanh}, {"hard_swish", ggml_hardswish},
    {"softplus", ggml_softplus}, {"exp", ggml_exp},   {"log", ggml_log},
    {"sin", ggml_sin},           {"cos", ggml_cos},   {"sqrt", ggml_sqrt},
    {"floor", ggml_floor},       {"ceil", ggml_ceil}};

}  // namespace

void add_elementwise(Plugin& plugin) {
  for (const auto& [op, operation] : binary_ops) {
    add_kernel(plugin, op, floats, [=](const Call& call) { return binary(call, operation); });
  }
  for (const auto& [op, operation] : unary_ops) {
    add_kernel(plugin, op, floats, [=](const Call& call) { return unary(call, operation); });
  }
  add_kernel(plugin, "elu", floats, elu);
  add_kernel(plugin, "gated_activation", f32, gated_activation);
  add_kernel(plugin, "cast", floats, cast);
  add_kernel(plugin, "silu", f32 | f16, [](const Call& call) { return unary(call, ggml_silu); });
  add_kernel(plugin, "gelu", f32 | f16, gelu_by_erf);
  add_by_kind(plugin, "gelu", f32 | f16, table_needs, gelu_by_tanh, "_tanh");
  add_kernel(plugin, "clamp", f32 | f16, clamp);
  add_kernel(plugin, "leaky_relu", f32 | f16, leaky_relu);
}

}  // namespace assay::peers::ggml
