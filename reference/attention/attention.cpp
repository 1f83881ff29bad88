#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/attention/attention_inputs.h"
#include "reference/attention/attention_oracle.h"
#include "reference/attention/attention_sizes.h"
#include "reference/attention/mask_patterns.h"
#include "reference/attention/masks.h"
#include "reference/draws/draws.h"
#include "reference/families.h"

namespace assay {
namespace {

void resolve_attention(Signature& signature) {
  const TensorType& q = signature.inputs[0];
  const TensorType& k = signature.inputs[1];
  const TensorType& v = signature.inputs[2];
  require_dtype(q, "q", float_dtypes);
  const DTypeSet of_cache = q.dtype == DType::f32 ? cache_dtypes : DTypeSet{};
  require_dtype(k, "k", of_cache + DTypeSet{q.dtype});
  require_dtype(v, "v", of_cache + DTypeSet{q.dtype});
  require_rank(q, "q", 4);
  require_rank(k, "k", 4);
  require_rank(v, "v", 4);
  require_shape(k, "k", {q.shape[0], k.shape[1], k.shape[2], q.shape[3]});
  require_shape(v, "v", {q.shape[0], k.shape[1], k.shape[2], v.shape[3]});
  if (k.shape[1] == 0 || k.shape[2] == 0 || k.shape[3] == 0) {
    refuse("k is {}; its heads, tokens and size must be at least 1", shape_text(k.shape));
  }
  if (q.shape[1] % k.shape[1] != 0) {
    refuse("q's {} heads are not a multiple of k's {}", q.shape[1], k.shape[1]);
  }
  if (signature.params.reals("scale").empty()) {
    signature.params.set_reals("scale", {1 / std::sqrt(static_cast<double>(q.shape[3]))});
  }
  require_finite(signature.params, "scale");
  signature.outputs.push_back({q.dtype, {q.shape[0], q.shape[1], q.shape[2], v.shape[3]}});
}

void resolve_masked_attention(Signature& signature) {
  resolve_attention(signature);
  const std::vector<TensorType>& inputs = signature.inputs;
  const Shape& q = inputs[0].shape;
  const int64_t keys = inputs[1].shape[2];
  if (inputs.size() > attention_mask) {
    const TensorType& mask = inputs[attention_mask];
    const bool is_left_out = mask.shape == Shape{0};
    require_mask(mask, is_left_out ? mask.shape : Shape{q[0], q[1], q[2], keys});
  }
  if (inputs.size() > attention_sinks) {
    require_dtype(inputs[attention_sinks], "sinks", {inputs[0].dtype, DType::f32});
    require_shape(inputs[attention_sinks], "sinks", {q[1]});
  }
  Params& params = signature.params;
  if (params.integers("offset").empty()) {
    params.set_integers("offset", {std::max<int64_t>(keys - q[2], 0)});
  }
  require_range(params, "offset", -farthest_position, farthest_position);
  require_range(params, "window", 0, farthest_position);
  const double softcap = params.real("softcap");
  const bool is_usable_cap = softcap >= 1e-3 && softcap <= 1e6;
  if (softcap != 0 && !is_usable_cap) refuse("softcap must be 0, or lie in [0.001, 1e6]");
}

Cost attention_cost(const Signature& signature) {
  const AttentionSizes sizes(signature);
  const std::vector<TensorType>& inputs = signature.inputs;
  const auto heads = static_cast<double>(inputs[0].shape[0] * sizes.heads);
  const double flops =
      2 * sizes.visible_pairs() * heads * static_cast<double>(sizes.size + sizes.width);
  const double unseen_share =
      1 - static_cast<double>(sizes.keys_seen_by_any().count) / static_cast<double>(sizes.keys);
  double unseen_bytes =
      unseen_share * static_cast<double>(inputs[1].byte_size() + inputs[2].byte_size());
  const bool has_mask = inputs.size() > attention_mask && inputs[attention_mask].size() > 0;
  if (has_mask && sizes.queries > 0) {
    const double pairs = static_cast<double>(sizes.queries) * static_cast<double>(sizes.keys);
    const auto mask_bytes = static_cast<double>(inputs[attention_mask].byte_size());
    unseen_bytes += (1 - sizes.visible_pairs() / pairs) * mask_bytes;
  }
  return {.flops = flops,
          .bytes = tensor_bytes(signature) - std::floor(unseen_bytes),
          .avoidable_flops = has_mask ? flops / hidden_one_in : 0,
          .suits_matrix_units = true};
}

Op attention_op() {
  return {
      .name = "attention",
      .summary =
          "softmax(scale * q k^T) v on [batch, heads, tokens, size]. Consecutive heads of q "
          "may share a head of k and v. Under f32 queries, k and v may each be f16, bf16 or "
          "q8_0.",
      .inputs = attention_inputs(),
      .params = {flag_param("causal", false, "query t sees keys 0 to t"),
                 real_param("scale", "", "multiplies the scores; 1/sqrt(size) by default")},
      .example = "attention f32:1x4x9x16 f32:1x2x9x16 f32:1x2x9x16 causal=true",
      .fills = {Fill::uniform, Fill::positive, Fill::negative, Fill::wide, Fill::special,
                Fill::trend, Fill::outliers, Fill::dominant, Fill::sparse},
      .resolve = resolve_attention,
      .oracle = attention_oracle,
      .cost = attention_cost,
      .family = "softmax",
      .bound =
          "Each score is within (size + 4)·u·|scale|·Σ|q·k|, since the scale may go on q, k "
          "or the score. That is carried through the bound of softmax to the probabilities p, "
          "and their sum with v adds K·u·Σp·|v|. In f16 and bf16 each probability may be "
          "rounded to that dtype, or flushed. A NaN or an infinity among masked keys and "
          "values may or may not reach the output. A block's scale is one more rounding. Quantized "
          "queries are replayed.",
      .benchmarks = {"attention {dtype}:1x8x128x64 {dtype}:1x8x128x64 {dtype}:1x8x128x64"},
      .block_oracle = attention_blocks,
      .draw = draw_attention,
      .contract_words = {.functions = {Function::exp, Function::divide},
                         .rounding_points = {RoundingPoint::scores},
                         .operands = OperandCuts::bounded,
                         .accumulator = true,
                         .activations = true},
      .sums = attention_sums,
  };
}

Op masked_attention_op() {
  Op op = attention_op();
  op.name = "masked_attention";
  op.summary =
      "attention as language models use it: softmax(cap(scale * q k^T) + mask) v. The mask "
      "broadcasts to [batch, heads, queries, keys], and is a float, or a bool that is true where "
      "a key is seen. A head's sink is one more logit, which has no value.";
  op.inputs = masked_attention_inputs();
  op.params = {
      flag_param("causal", false, "a query sees no key after its own position"), op.params[1],
      integer_param("offset", "",
                    "query t stands at position offset + t; max(keys - queries, 0) by default"),
      integer_param("window", "0",
                    "a query sees no key so many positions or more before its own; 0 is no limit"),
      real_param("softcap", "0", "a score s becomes softcap * tanh(s / softcap); 0 is no cap")};
  op.example =
      "masked_attention f32:1x4x5x16 f32:1x2x9x16 f32:1x2x9x16 f32:5x9 f32:4 causal=true window=6";
  op.fills.insert(op.fills.begin() + 1, Fill::masked);
  op.resolve = resolve_masked_attention;
  op.bound =
      "That of attention, over the keys that a query sees. A mask's value m adds 6u·|m| and the "
      "rounding of its sum with the score, and so does a sink. A cap C passes on the score's error "
      "by the slope of tanh, and adds about 10u·C, since tanh(x) may be taken as 1 − 2/(e²ˣ + 1). "
      "A query that sees no key gives 0; without a sink NaN is accepted too. One that sees any "
      "key must not give NaN, however many hidden ones come first.";
  op.benchmarks = {
      "masked_attention {dtype}:1x8x128x64 {dtype}:1x2x256x64 {dtype}:1x2x256x64 causal=true "
      "window=128",
      "masked_attention {dtype}:2x4x128x64 {dtype}:2x4x128x64 {dtype}:2x4x128x64 bool:2x1x1x128",
      "masked_attention f32:1x8x1x128 q8_0:1x2x2048x128 q8_0:1x2x2048x128 causal=true"};
  op.draw = draw_masked_attention;
  op.contract_words.functions.push_back(Function::tanh);
  return op;
}

}  // namespace

void add_attention_ops(Catalogue& catalogue) {
  catalogue.add(attention_op());
  catalogue.add(masked_attention_op());
}

}  // namespace assay
