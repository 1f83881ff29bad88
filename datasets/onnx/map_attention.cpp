#include "datasets/onnx/map_attention.h"

#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/op/indexing.h"

namespace assay::onnx {
namespace {

enum AttentionInput : uint8_t { q, k, v, attn_mask, past_key, past_value, nonpad_kv_seqlen };

constexpr int64_t no_limit = -1;
// A mask is worked out only for a test's tensors, and a model's constants of like size.
constexpr double most_known_elements = 1 << 24;

// As [batch, heads, tokens, size], from that or from [batch, tokens, heads * size].
Operand in_heads(Step& step, AttentionInput input) {
  Operand x = operand(step, input);
  if (x.type.rank() == 4 && step.rank(q) == 4) return x;
  const int64_t heads = step.integer(input == q ? "q_num_heads" : "kv_num_heads");
  const Shape& shape = x.type.shape;
  if (x.type.rank() != 3 || heads < 1) decline("its inputs do not split into heads");
  return x.reshaped({shape[0], shape[1], heads, shape[2] / heads}).permuted({0, 2, 1, 3});
}

// The past tokens of each head, and then the new ones.
Operand after_past(const Operand& past, const Operand& latest) {
  Operand all = latest;
  Shape& shape = all.type.shape;
  if (past.type.rank() == 4) shape[2] = past.type.shape[2];
  if (past.type != all.type) decline("its past does not match its keys and values");
  shape[2] = checked_add(shape[2], latest.type.shape[2]);
  all.elements = nullptr;
  if (!past.elements || !latest.elements) return all;

  const auto joined = std::make_shared<Tensor>(all.type);
  const int64_t heads = joined->size() == 0 ? 0 : shape[0] * shape[1];
  auto next = joined->bytes().begin();
  for (int64_t head = 0; head < heads; ++head) {
    for (const Operand* part : {&past, &latest}) {
      const size_t bytes = part->elements->bytes().size() / heads;
      next = std::ranges::copy(part->elements->bytes().subspan(head * bytes, bytes), next).out;
    }
  }
  all.elements = joined;
  return all;
}

// How far from its own position a query sees.
struct Sight {
  int64_t left = no_limit;
  int64_t right = no_limit;

  bool is_limited() const { return left != no_limit || right != no_limit; }
  bool sees(int64_t position, int64_t key) const {
    return (left == no_limit || position - key <= left) &&
           (right == no_limit || key - position <= right);
  }

  // masked_attention has no window to the right, so its queries stand at that window's end.
  std::string params(int64_t offset) const {
    const int64_t ahead = std::max<int64_t>(right, 0);
    const int64_t window = left == no_limit ? 0 : checked_add(checked_add(left, ahead), 1);
    return fmt::format("causal={} offset={} window={}", right != no_limit,
                       checked_add(offset, ahead), window);
  }
};

Sight sight_of(Step& step) {
  Sight sight{step.integer("left_window_size", no_limit),
              step.integer("right_window_size", no_limit)};
  if (std::min(sight.left, sight.right) < no_limit) decline("a window's size is below -1");
  if (step.integer("is_causal", 0) != 0) sight.right = 0;
  return sight;
}

// What a node hides in ways that only a mask can express.
struct Hidden {
  // The valid keys of each batch; empty if the node has none, or they are not known.
  Integers lengths = {};
  // Where the lengths differ, so do the queries' positions.
  Sight sight = {};
  Shape varies = {};  // a shape with the axes that it depends on

  bool hides(int64_t batch, int64_t later_queries, int64_t key) const {
    if (lengths.empty()) return false;
    const int64_t length = lengths[batch];
    return key >= length || !sight.sees(length - 1 - later_queries, key);
  }
};

Integers valid_lengths(const Step& step, int64_t batches, int64_t keys) {
  if (step.shape(nonpad_kv_seqlen) != Shape{batches}) decline("it needs a length for each batch");
  if (!step.input(nonpad_kv_seqlen).elements) return {};
  Integers lengths = step.input_integers(nonpad_kv_seqlen);
  const auto is_valid = [=](int64_t length) { return 0 <= length && length <= keys; };
  if (!std::ranges::all_of(lengths, is_valid)) decline("a length lies outside the keys");
  return lengths;
}

// The node's mask, if it has one, with what is `hidden` and the keys past its last column.
Operand whole_mask(const Step& step, const Hidden& hidden, int64_t keys) {
  const bool has_mask = step.has_input(attn_mask);
  Operand given = has_mask ? operand(step, attn_mask) : Operand{{DType::boolean, {keys}}};
  if (given.type.rank() == 0 || given.type.rank() > 4) decline("its mask's rank is not 1 to 4");
  const int64_t given_keys = given.type.shape.back();
  const bool has_lengths = step.has_input(nonpad_kv_seqlen);
  if (given_keys >= keys && !has_lengths) return given;

  Shape rows = given.type.shape;
  rows.back() = 1;
  const Shape all_rows = broadcast_shapes(rows, hidden.varies);
  if (has_lengths && all_rows[0] != hidden.varies[0]) decline("its mask has other batches than Q");
  Operand mask{{given.type.dtype, all_rows}};
  mask.type.shape.back() = std::max(keys, given_keys);
  double size = 1;
  for (const int64_t extent : mask.type.shape) size *= static_cast<double>(extent);
  const bool is_known = (!has_mask || given.elements) && (!has_lengths || !hidden.lengths.empty());
  if (!is_known || size > most_known_elements || given_keys > keys) return mask;

  const auto elements = std::make_shared<Tensor>(mask.type);
  const View given_row = broadcast_view(rows, all_rows);
  const int64_t queries = all_rows[2];
  const double unseen = mask.type.dtype == DType::boolean ? 0 : -HUGE_VAL;
  for (int64_t index = 0; index < elements->size(); ++index) {
    const int64_t row = index / keys;
    const int64_t key = index % keys;
    const int64_t batch = row / queries / all_rows[1];
    double value = unseen;
    if (key < given_keys && !hidden.hides(batch, queries - 1 - row % queries, key)) {
      value = has_mask ? given.elements->real(given_row(row) * given_keys + key) : 1;
    }
    elements->set_real(index, value);
  }
  mask.elements = elements;
  return mask;
}

// Adds the mask, and the parameters that say what each query sees.
void add_visibility(Step& step, Layer& layer, int64_t past) {
  const int64_t batches = layer.inputs[q].type.shape[0];
  const int64_t queries = layer.inputs[q].type.shape[2];
  const int64_t keys = layer.inputs[k].type.shape[2];
  Sight sight = sight_of(step);
  int64_t offset = past;
  Hidden hidden{.varies = {1, 1, 1, 1}};
  if (step.has_input(nonpad_kv_seqlen)) {
    if (step.has_input(past_key)) decline("it has both a past and lengths of keys");
    hidden.lengths = valid_lengths(step, batches, keys);
    hidden.varies[0] = batches;
    // The queries are the last of the valid tokens. A cache of unknown length is taken to be full.
    const int64_t length = hidden.lengths.empty() ? keys : hidden.lengths[0];
    offset = length - queries;
    if (sight.is_limited() &&
        std::ranges::count(hidden.lengths, length) < std::ssize(hidden.lengths)) {
      hidden.sight = std::exchange(sight, {});
      hidden.varies[2] = queries;
    }
  }
  if (step.has_input(attn_mask) || step.has_input(nonpad_kv_seqlen)) {
    layer.inputs.push_back(whole_mask(step, hidden, keys));
  }

  const double softcap = step.real("softcap", 0);
  const bool has_plain_sight =
      !sight.is_limited() || (sight.left == no_limit && sight.right == 0 && offset == 0);
  if (layer.inputs.size() == 3 && softcap == 0 && has_plain_sight) {
    layer.op = "attention";
    layer.params = fmt::format("causal={}", sight.is_limited());
    return;
  }
  if (sight.is_limited()) layer.params = sight.params(offset);
  layer.params += " softcap=" + real_text(softcap);
}

void add_scale(Step& step, Layer& layer) {
  if (step.attribute("scale")) layer.params += " scale=" + real_text(step.real("scale", 1));
}

}  // namespace

Layers standard_attention(Step& step) {
  step.require_default("softmax_precision", static_cast<int64_t>(Element::f32));
  step.ignore({"qk_matmul_output_mode", "q_num_heads", "kv_num_heads"});
  Layer layer{"masked_attention", {in_heads(step, q), in_heads(step, k), in_heads(step, v)}};
  Layers layers;
  int64_t past = 0;
  if (step.has_input(past_key) || step.has_input(past_value)) {
    for (const auto& [input, of_past] : {std::pair{k, past_key}, std::pair{v, past_value}}) {
      const Operand earlier = operand(step, of_past);
      const Operand latest = layer.inputs[input];
      layer.inputs[input] = after_past(earlier, latest);
      // The outputs present_key and present_value have the places of k and v.
      if (!step.has_output(input)) continue;
      layers.push_back({"concat",
                        {earlier, latest},
                        "axis=2",
                        {{.output = input, .element = step.input(input).element}}});
    }
    past = step.shape(past_key)[2];
  }
  add_visibility(step, layer, past);
  add_scale(step, layer);
  if (step.rank(q) == 3) {
    layer.results[0] = {.order = {0, 2, 1, 3},
                        .reshape = [](const Shape& y) { return Shape{y[0], y[1], y[2] * y[3]}; }};
  }
  layers.push_back(std::move(layer));
  return layers;
}

Layers flex_attention(Step& step) {
  step.require_default("softmax_precision", static_cast<int64_t>(Element::f32));
  Layer layer{"attention", {operand(step, q), operand(step, k), operand(step, v)}};
  add_scale(step, layer);
  return {layer};
}

}  // namespace assay::onnx
