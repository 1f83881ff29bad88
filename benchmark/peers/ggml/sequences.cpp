// rope, and the scans over tokens with their convolution.
#include <numeric>

#include "graph.h"

namespace assay::peers::ggml {
namespace {

ReorderedGraph rope(const Call& call) {
  const Tensor positions = call.input(1);
  require(call.output().dtype() == call.input(0).dtype(), "mixed dtypes");
  require(positions.dtype() == ASSAY_S32 && positions.dim(0) == 1, "one s32 row of positions");
  require(call.input(0).dim(3) % 2 == 0 && call.integer("dims") > 0, "a head that is not in pairs");
  const auto real = [&](const char* name) { return static_cast<float>(call.real(name)); };
  const int mode = call.word("pairing") == "halves" ? GGML_ROPE_TYPE_NEOX : GGML_ROPE_TYPE_NORMAL;
  ReorderedGraph graph(call);
  Node x = graph.reordered_input(0, heads_within_tokens);
  Node factors = has_input(call, 2) ? graph.as_type(graph.input(2), GGML_TYPE_F32) : nullptr;
  Node y = ggml_rope_ext(graph.context(), x, graph.input(1), factors,
                         static_cast<int>(call.integer("dims")), mode, /*n_ctx_orig=*/0,
                         real("base"), real("position_scale"), /*ext_factor=*/0, real("gain"),
                         /*beta_fast=*/0, /*beta_slow=*/0);
  return graph.finish(y, heads_within_tokens);
}

Node transposed(Graph& graph, Node node) {
  return ggml_cont(graph.context(), ggml_transpose(graph.context(), node));
}

// A scan's one result holds y, and then the new state.
Node part_of(Graph& graph, Node result, int64_t first, const Tensor& output) {
  const Shape shape = shape_of(output);
  Node part = ggml_view_1d(graph.context(), result, output.size(), first * sizeof(float));
  return ggml_reshape_4d(graph.context(), part, shape[0], shape[1], shape[2], shape[3]);
}

void require_every_input(const Call& call, int count) {
  require_uniform(call, f32);
  require(call.input_count() == count, "an input that is left out");
}

Graph ssm_scan(const Call& call) {
  require_every_input(call, 6);
  require(call.flag("softplus"), "it always takes the softplus");
  const Tensor a = call.input(2);
  std::vector<int32_t> sequences(call.input(0).dim(0));
  std::iota(sequences.begin(), sequences.end(), 0);
  Graph graph(call);
  Node rates = graph.weight(2, {a.size() / a.dim(0), a.dim(0), 1, 1});
  Node ids = graph.constant(GGML_TYPE_I32, {std::ssize(sequences), 1, 1, 1}, sequences.data());
  Node both = ggml_ssm_scan(graph.context(), graph.input(5), graph.input(0), graph.input(1), rates,
                            graph.input(3), graph.input(4), ids, /*K=*/1);
  return graph.finish_with_state(part_of(graph, both, 0, call.output()),
                                 part_of(graph, both, call.output().size(), call.output(1)));
}

Graph gated_delta(const Call& call) {
  require_every_input(call, 6);
  const Tensor q = call.input(0);
  const Tensor v = call.input(2);
  const int64_t heads = v.dim(2);
  const auto is_tiled = [&](const Tensor& shared) {
    return call.word("sharing") == "tiled" || shared.dim(2) == 1 || shared.dim(2) == heads;
  };
  require(call.word("rule") == "delta" && q.dim(3) == v.dim(3), "the rule, or an oblong state");
  require(q.dim(2) <= heads && is_tiled(q) && is_tiled(call.input(1)), "this sharing of heads");
  require(std::abs(call.real("scale") * std::sqrt(q.dim(3)) - 1) < 0x1p-23, "scale");
  Graph graph(call);
  const auto for_each_head = [&](int index) {
    const Tensor tensor = call.input(index);
    return graph.input(index, {tensor.size(3, tensor.rank()), heads, v.dim(1), v.dim(0)});
  };
  // Its state has a row for each element of a value.
  Node both = ggml_gated_delta_net_ext(
      graph.context(), graph.input(0), graph.input(1), graph.input(2), for_each_head(3),
      for_each_head(4), transposed(graph, graph.input(5)), /*pend_k=*/nullptr, /*pend_v=*/nullptr,
      /*pend_gb=*/nullptr, /*n_rep=*/nullptr, /*keep=*/false);
  Node state = part_of(graph, both, call.output().size(), call.output(1));
  return graph.finish_with_state(part_of(graph, both, 0, call.output()),
                                 ggml_transpose(graph.context(), state));
}

// It convolves rows of tokens, with the state's in front.
Graph causal_conv1d(const Call& call) {
  require_every_input(call, 4);
  Graph graph(call);
  Node before = graph.input(3);
  Node tokens = ggml_concat(graph.context(), before, graph.input(0), /*dim=*/1);
  Node y = ggml_ssm_conv(graph.context(), transposed(graph, tokens),
                         graph.weight(1, shape_of(call.input(1))));
  y = ggml_add(graph.context(), y, graph.weight(2, shape_of(call.input(2))));
  if (call.word("activation") == "silu") y = ggml_silu(graph.context(), y);
  Node last = ggml_view_3d(graph.context(), tokens, before->ne[0], before->ne[1], before->ne[2],
                           tokens->nb[1], tokens->nb[2], call.input(0).dim(1) * tokens->nb[1]);
  return graph.finish_with_state(y, last);
}

}  // namespace

void add_sequences(Plugin& plugin) {
  add_kernel(plugin, "rope", f32 | f16, rope);
  add_kernel(plugin, "ssm_scan", f32, ssm_scan);
  add_kernel(plugin, "gated_delta", f32, gated_delta);
  add_kernel(plugin, "causal_conv1d", f32, causal_conv1d);
}

}  // namespace assay::peers::ggml
