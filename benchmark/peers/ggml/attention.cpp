// attention and masked_attention, by ggml's fused op.
#include "graph.h"

namespace assay::peers::ggml {
namespace {

constexpr int mask_input = 3;
constexpr int sinks_input = 4;

// What masked_attention has beyond attention.
struct Extras {
  int64_t offset = 0;
  int64_t window = 0;
  float softcap = 0;
};

Extras extras_of(const Call& call) {
  if (call.op() == "attention") return {};
  return {call.integer("offset"), call.integer("window"), static_cast<float>(call.real("softcap"))};
}

// What is added to the scores, to hide the keys that a query's position keeps from it.
Node position_mask(Graph& graph, const Call& call) {
  const Extras extras = extras_of(call);
  const bool causal = call.flag("causal");
  const int64_t queries = call.input(0).dim(2);
  const int64_t keys = call.input(1).dim(2);
  std::vector<ggml_fp16_t> mask;
  for (int64_t position = extras.offset; position < extras.offset + queries; ++position) {
    for (int64_t key = 0; key < keys; ++key) {
      const bool is_ahead = causal && key > position;
      const bool is_behind = extras.window > 0 && position - key >= extras.window;
      mask.push_back(ggml_fp32_to_fp16(is_ahead || is_behind ? -INFINITY : 0));
    }
  }
  return graph.constant(GGML_TYPE_F16, {keys, queries, 1, 1}, mask.data());
}

// Null if every key is seen.
Node whole_mask(Graph& graph, const Call& call) {
  if (!has_input(call, mask_input)) {
    const bool hides_keys = call.flag("causal") || extras_of(call).window > 0;
    return hides_keys ? position_mask(graph, call) : nullptr;
  }
  require(call.input(mask_input).dtype() == ASSAY_F16, "its mask is f16");
  Node given = graph.input(mask_input);
  Node mask = position_mask(graph, call);
  mask =
      ggml_repeat_4d(graph.context(), mask, mask->ne[0], mask->ne[1], given->ne[2], given->ne[3]);
  return ggml_add(graph.context(), mask, given);
}

ReorderedGraph attention(const Call& call, AssayDType cache) {
  require(call.input(1).dtype() == cache && call.input(2).dtype() == cache, "the cache's dtype");
  require(call.output().dtype() == call.input(0).dtype(), "mixed dtypes");
  ReorderedGraph graph(call, mask_input);
  Node q = graph.as_type(graph.input(0), GGML_TYPE_F32);
  Node y = ggml_flash_attn_ext(graph.context(), q, graph.input(1), graph.input(2),
                               whole_mask(graph, call), static_cast<float>(call.real("scale")),
                               /*max_bias=*/0, extras_of(call).softcap);
  if (has_input(call, sinks_input)) {
    ggml_flash_attn_ext_add_sinks(y, graph.as_type(graph.input(sinks_input), GGML_TYPE_F32));
  }
  return graph.finish(y, heads_within_tokens);
}

// It converts q to the type of the keys, and sums f16 values in f16.
void add_for_cache(Plugin& plugin, const char* op, AssayDType cache, const char* variant,
                   const char* contract) {
  const auto describe = [=](const std::string& /*op*/, uint32_t /*kind*/) {
    return plugin::Description{.contract = contract};
  };
  const auto prepare = [=](const Call& call) { return attention(call, cache); };
  add_by_kind(plugin, op, f32, describe, prepare, variant);
}

}  // namespace

void add_attention(Plugin& plugin) {
  for (const char* op : {"attention", "masked_attention"}) {
    add_kernel(plugin, op, floats,
               [](const Call& call) { return attention(call, call.input(0).dtype()); });
    add_for_cache(plugin, op, ASSAY_F16, "_f16_cache", "operands=f16 accumulator=f16");
    add_for_cache(plugin, op, ASSAY_Q8_0, "_q8_0_cache",
                  "activations=int8/32 activation_scale=f16");
  }
}

}  // namespace assay::peers::ggml
