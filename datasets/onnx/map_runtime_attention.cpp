// ONNX Runtime's attention ops, and its rotary embedding.
#include <assay/schema.h>

#include <algorithm>
#include <utility>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

// Between [batch, tokens, heads, size] and [batch, heads, tokens, size].
Integers heads_first() { return {0, 2, 1, 3}; }

// [batch, tokens, heads * size] as [batch, heads, tokens, size].
Operand as_heads(const Operand& x, int64_t heads) {
  const Shape& shape = x.type.shape;
  if (x.type.rank() != 3 || heads < 1) decline("its inputs do not split into heads");
  return x.reshaped({shape[0], shape[1], heads, shape[2] / heads}).permuted(heads_first());
}

OutputMapping with_heads_joined() {
  return {.order = heads_first(),
          .reshape = [](const Shape& y) { return Shape{y[0], y[1], y[2] * y[3]}; }};
}

// Each tensor is [batch, heads, tokens, size].
struct Attention {
  Operand q, k, v;
  std::optional<Operand> mask = {};  // it is added to the scores
  std::optional<Operand> sinks = {};
  bool is_causal = false;
  std::string more_params = {};  // that only masked_attention has

  int64_t batch() const { return q.type.shape[0]; }
  int64_t queries() const { return q.type.shape[2]; }
  int64_t keys() const { return k.type.shape[2]; }

  void add_to_mask(Chain& chain, const Operand& addend) {
    mask = mask ? chain.add({"add", {*mask, addend}}) : addend;
  }
};

Layers finish(Chain& chain, Step& step, const Attention& attention) {
  Layer layer{"attention",
              {attention.q, attention.k, attention.v},
              fmt::format("causal={}{}", attention.is_causal, attention.more_params),
              {with_heads_joined()}};
  if (const double scale = step.real("scale", 0); scale != 0) {
    layer.params += " scale=" + real_text(scale);
  }
  if (attention.mask || attention.sinks) {
    layer.inputs.push_back(attention.mask.value_or(absent_operand()));
  }
  if (attention.sinks) layer.inputs.push_back(*attention.sinks);
  const bool follows_a_cache = attention.is_causal && attention.keys() != attention.queries();
  if (layer.inputs.size() > 3 || follows_a_cache || !attention.more_params.empty()) {
    layer.op = "masked_attention";
  }
  chain.add(std::move(layer));
  return chain.finish();
}

// ONNX Runtime adds mask_filter_value to the scores of the keys that are padding. The input has a
// flag for each key, or else each sequence's end, and then perhaps each one's start.
void add_padding_mask(Chain& chain, Step& step, size_t input, Attention& attention) {
  const double filter = step.real("mask_filter_value", -10000);
  if (!step.has_input(input)) return;
  const Operand given = operand(step, input);
  const int64_t batch = attention.batch();
  const int64_t keys = attention.keys();
  const bool has_ends = given.type.shape == Shape{batch};
  const bool has_starts = given.type.shape == Shape{2 * batch};
  const bool is_for_each_query = given.type.shape == Shape{batch, attention.queries(), keys};
  if (!has_ends && !has_starts && !is_for_each_query && given.type.shape != Shape{batch, keys}) {
    decline("a mask of shape {} has no counterpart", shape_text(given.type.shape));
  }
  const auto is_seen = [&](int64_t index) {
    const Tensor& values = *given.elements;
    if (!has_ends && !has_starts) return values.real(index) > 0;
    const auto key = static_cast<double>(index % keys);
    return key < values.real(index / keys) &&
           (has_ends || key >= values.real(batch + index / keys));
  };
  const TensorType type{attention.q.type.dtype,
                        {batch, 1, is_for_each_query ? attention.queries() : 1, keys}};
  const auto addend = [&](int64_t index) { return is_seen(index) ? 0 : filter; };
  attention.add_to_mask(chain,
                        given.elements ? computed_operand(step, type, addend) : Operand{type});
}

// Gives the past, if there is one, with the new keys or values behind it.
Operand add_to_cache(Chain& chain, const Step& step, size_t past, size_t present,
                     const Operand& latest) {
  if (!step.has_input(past) && !step.has_output(present)) return latest;
  Layer layer{"concat", {latest}, "axis=-2"};
  if (step.has_input(past)) layer.inputs.insert(layer.inputs.begin(), operand(step, past));
  const Operand all = chain.add(std::move(layer));
  chain.set_output(present);
  return all;
}

// Part `index` of an axis that then goes.
Operand part_of(const Operand& x, int axis, int64_t index) {
  Shape shape = x.type.shape;
  const Operand part = sliced(x, axis, index, 1);
  shape.erase(shape.begin() + axis);
  return part.reshaped(shape);
}

struct ProjectedInputs {
  size_t mask;
  size_t past;
};

// What Attention and QAttention make of their projections, which lie side by side in the last axis.
Attention projected_attention(Chain& chain, Step& step, const Operand& projections,
                              ProjectedInputs inputs) {
  step.require_default("do_rotary", 0);
  step.require_default("past_present_share_buffer", 0);
  step.ignore({"rotary_embedding_dim"});
  const int64_t heads = step.integer("num_heads");
  const int64_t width = projections.type.shape.back();
  const Integers widths = step.integers("qkv_hidden_sizes", Integers(3, width / 3));
  if (widths.size() != 3) decline("qkv_hidden_sizes is not three sizes");
  Attention attention{as_heads(sliced(projections, 2, 0, widths[0]), heads),
                      as_heads(sliced(projections, 2, widths[0], widths[1]), heads),
                      as_heads(sliced(projections, 2, widths[0] + widths[1], widths[2]), heads)};
  attention.is_causal = step.integer("unidirectional", 0) != 0;
  if (step.has_input(inputs.past) || step.has_output(1)) {
    // Its cache is one tensor, of the keys and then the values.
    const Shape& k = attention.k.type.shape;
    const Operand both = sliced(projections, 2, widths[0], widths[1] + widths[2])
                             .reshaped({k[0], k[2], 2, k[1], k[3]})
                             .permuted({2, 0, 3, 1, 4});
    const Operand cache = add_to_cache(chain, step, inputs.past, /*present=*/1, both);
    attention.k = part_of(cache, 0, 0);
    attention.v = part_of(cache, 0, 1);
  }
  add_padding_mask(chain, step, inputs.mask, attention);
  return attention;
}

Layers self_attention(Step& step) {
  if (step.rank(0) != 3 || step.rank(1) != 2) decline("its input or weights have the wrong rank");
  Layer projection =
      rows_by_weights("fully_connected", operand(step, 0), transposed(operand(step, 1)));
  if (step.has_input(2)) add_bias(projection, operand(step, 2));
  Chain chain(step);
  Attention attention =
      projected_attention(chain, step, chain.add(std::move(projection)), {.mask = 3, .past = 4});
  if (step.has_input(5)) attention.add_to_mask(chain, operand(step, 5));
  return finish(chain, step, attention);
}

Layers quantized_attention(Step& step) {
  if (step.rank(0) != 3 || step.rank(1) != 2) decline("its input or weights have the wrong rank");
  const Operand bias = operand(step, 2);
  Layer projection =
      rows_by_weights("fully_connected", quantized(step, 0, {.scale = 3, .zero_point = 6}),
                      transposed(quantized_weights(step, 1, {.scale = 4, .zero_point = 7})));
  projection.out = {bias.type.dtype};
  Chain chain(step);
  const Operand projections = chain.add({"add", {chain.add(std::move(projection)), bias}});
  return finish(chain, step, projected_attention(chain, step, projections, {.mask = 5, .past = 8}));
}

// The queries, keys and values of MultiHeadAttention, however they are packed.
Attention separate_heads(Chain& chain, Step& step) {
  const auto unpacked = [&](size_t input, int64_t part) {
    return part_of(operand(step, input), 3, part).permuted(heads_first());
  };
  const bool are_all_packed = step.rank(0) == 5;
  const bool are_keys_packed = !are_all_packed && step.rank(1) == 5;
  if ((are_all_packed || are_keys_packed) && step.has_input(3)) {
    decline("a bias on packed inputs has no counterpart");
  }
  if (are_all_packed) return {unpacked(0, 0), unpacked(0, 1), unpacked(0, 2)};

  int64_t bias_used = 0;
  const auto biased_heads = [&](size_t input) {
    Operand x = operand(step, input);
    // Keys and values that are in heads already have had their bias.
    if (x.type.rank() == 4) return x;
    if (step.has_input(3) && x.type.rank() == 3) {
      x = chain.add({"add", {x, sliced(operand(step, 3), 0, bias_used, x.type.shape[2])}});
      bias_used += x.type.shape[2];
    }
    return as_heads(x, step.integer("num_heads"));
  };
  if (are_keys_packed) return {biased_heads(0), unpacked(1, 0), unpacked(1, 1)};
  return {biased_heads(0), biased_heads(1), biased_heads(2)};
}

Layers multi_head_attention(Step& step) {
  step.ignore({"num_heads"});
  if (step.has_input(8) || step.has_input(9)) decline("a cache for beams has no counterpart");
  Chain chain(step);
  Attention attention = separate_heads(chain, step);
  attention.is_causal = step.integer("unidirectional", 0) != 0;
  attention.k = add_to_cache(chain, step, /*past=*/6, /*present=*/1, attention.k);
  attention.v = add_to_cache(chain, step, /*past=*/7, /*present=*/2, attention.v);
  add_padding_mask(chain, step, 4, attention);
  if (step.has_input(5)) attention.add_to_mask(chain, operand(step, 5));
  return finish(chain, step, attention);
}

// first, first + 1, ... for each sequence of x[batch, heads, tokens, size].
Operand positions_from(const Step& step, const Operand& x, double first) {
  const int64_t tokens = x.type.shape[2];
  return computed_operand(step, {DType::s32, {x.type.shape[0], tokens}}, [&](int64_t index) {
    return first + static_cast<double>(index % tokens);
  });
}

// The input has each token's position, or else only the first.
Operand given_positions(const Step& step, size_t input, const Operand& x) {
  const Operand given = operand(step, input);
  const Shape each_token{x.type.shape[0], x.type.shape[2]};
  if (given.type.size() != 1) return given.converted(DType::s32).broadcast(each_token);
  if (given.elements) return positions_from(step, x, step.input_scalar(input));
  return {{DType::s32, each_token}};
}

// The tables are the input `cosines` and the next.
Layer rotation(const Step& step, const Operand& x, size_t cosines, const Operand& positions,
               bool is_interleaved) {
  return {"rope_table",
          {x, operand(step, cosines), operand(step, cosines + 1), positions},
          is_interleaved ? "pairing=adjacent" : "pairing=halves"};
}

Layers rotary_embedding(Step& step) {
  step.require_default("is_packed_batching", 0);
  if (step.real("scale", 1) != 1) decline("a scale has no counterpart");
  if (step.rank(2) != 2 || step.shape(2)[1] == 0) decline("its cosines are no table");
  const int64_t turned = 2 * step.shape(2)[1];
  const int64_t stated = step.integer("rotary_embedding_dim", 0);
  if (stated != 0 && stated != turned) decline("rotary_embedding_dim is not that of the tables");
  const int64_t heads = step.integer("num_heads", 0);
  Operand x = operand(step, 0);
  if (x.type.rank() != 4) {
    x = as_heads(x, heads > 0 || x.type.rank() != 3 ? heads : x.type.shape[2] / turned);
  }
  Layer layer =
      rotation(step, x, 2, given_positions(step, 1, x), step.integer("interleaved", 0) != 0);
  if (step.rank(0) == 3) layer.results[0] = with_heads_joined();
  return {layer};
}

Attention grouped_heads(Step& step) {
  const int64_t heads = step.integer("num_heads");
  const int64_t groups = step.integer("kv_num_heads");
  if (step.has_input(1)) {
    return {as_heads(operand(step, 0), heads), as_heads(operand(step, 1), groups),
            as_heads(operand(step, 2), groups)};
  }
  const Operand all = as_heads(operand(step, 0), checked_add(heads, checked_multiply(2, groups)));
  return {sliced(all, 1, 0, heads), sliced(all, 1, heads, groups),
          sliced(all, 1, heads + groups, groups)};
}

// The keys that each sequence has before the new ones. A model's sequences are taken as equally
// long.
int64_t earlier_keys(const Step& step, int64_t new_keys) {
  const Integers total = step.input_integers(6);
  if (total.size() != 1 || total[0] < new_keys) decline("total_sequence_length is too small");
  const auto is_full = [&](int64_t last_key) { return last_key == total[0] - 1; };
  if (step.input(5).elements && !std::ranges::all_of(step.input_integers(5), is_full)) {
    decline("sequences shorter than total_sequence_length have no counterpart");
  }
  return total[0] - new_keys;
}

// The cache either grows, or has room for the new keys or values.
Operand add_to_grouped_cache(Chain& chain, const Step& step, size_t past, const Operand& latest,
                             int64_t earlier) {
  const size_t present = past - 2;
  if (step.has_input(past) && step.rank(past) != 4) decline("its cache has the wrong rank");
  const int64_t room = step.has_input(past) ? step.shape(past)[2] : 0;
  const int64_t total = earlier + latest.type.shape[2];
  if (room == earlier) return add_to_cache(chain, step, past, present, latest);
  if (room < total)
    decline("a cache of {} does not fit a total_sequence_length of {}", room, total);
  const Operand positions = computed_operand(step, {DType::s32, {latest.type.shape[0]}},
                                             [&](int64_t) { return static_cast<double>(earlier); });
  const Operand cache = chain.add({"cache_update", {operand(step, past), latest, positions}});
  chain.set_output(present);
  return sliced(cache, 2, 0, total);
}

void require_plain_grouped_attention(Step& step) {
  for (size_t input = 12; input < step.inputs.size(); ++input) {
    if (step.has_input(input)) decline("its input {} has no counterpart", input);
  }
  if (step.word("k_quant_type", "NONE") != "NONE" || step.word("v_quant_type", "NONE") != "NONE") {
    decline("a quantized cache has no counterpart");
  }
  step.require_default("sliding_window_cache", 0);
  // These concern only those inputs, and the output of the scores.
  step.ignore(
      {"kv_cache_bit_width", "q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon", "qk_output"});
}

Layers group_query_attention(Step& step) {
  require_plain_grouped_attention(step);
  Attention attention = grouped_heads(step);
  const int64_t earlier = earlier_keys(step, attention.keys());
  Chain chain(step);
  const bool is_interleaved = step.integer("rotary_interleaved", 0) != 0;
  if (step.integer("do_rotary", 0) != 0) {
    const Operand positions = step.has_input(9)
                                  ? given_positions(step, 9, attention.q)
                                  : positions_from(step, attention.q, static_cast<double>(earlier));
    attention.q = chain.add(rotation(step, attention.q, 7, positions, is_interleaved));
    attention.k = chain.add(rotation(step, attention.k, 7, positions, is_interleaved));
  }
  attention.k = add_to_grouped_cache(chain, step, /*past=*/3, attention.k, earlier);
  attention.v = add_to_grouped_cache(chain, step, /*past=*/4, attention.v, earlier);

  attention.is_causal = step.integer("causal", 1) != 0;
  if (const int64_t window = step.integer("local_window_size", -1); window >= 0) {
    if (window == 0 || !attention.is_causal) decline("its window has no counterpart");
    attention.more_params += fmt::format(" window={}", window);
  }
  if (const double softcap = step.real("softcap", 0); softcap != 0) {
    attention.more_params += " softcap=" + real_text(softcap);
  }
  if (step.has_input(10)) attention.mask = sliced(operand(step, 10), 3, 0, attention.keys());
  if (step.integer("smooth_softmax", -1) == 1) {
    const TensorType sinks{attention.q.type.dtype, {attention.q.type.shape[1]}};
    attention.sinks = computed_operand(step, sinks, [](int64_t) { return 0.0; });
  }
  if (step.has_input(11)) attention.sinks = operand(step, 11);
  return finish(chain, step, attention);
}

}  // namespace

void add_runtime_attention_mappings(Mappings& mappings) {
  mappings["com.microsoft.Attention"] = self_attention;
  mappings["com.microsoft.QAttention"] = quantized_attention;
  mappings["com.microsoft.MultiHeadAttention"] = multi_head_attention;
  mappings["com.microsoft.GroupQueryAttention"] = group_query_attention;
  mappings["com.microsoft.RotaryEmbedding"] = rotary_embedding;
}

}  // namespace assay::onnx
