#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/scans/delta_rule.h"

namespace assay {
namespace {

enum Operand : uint8_t { q_input, k_input, v_input, decay_input, beta_input, state_input };

void resolve_gates(const Signature& signature, const Shape& gates, int64_t key_size) {
  const DType own = signature.inputs[q_input].dtype;
  if (const TensorType* decay = given_input(signature, decay_input)) {
    Shape shape = gates;
    if (decay->rank() > 3) shape.push_back(key_size);
    require_own_or_f32(*decay, "decay", own);
    require_shape(*decay, "decay", shape);
  }
  if (const TensorType* beta = given_input(signature, beta_input)) {
    require_own_or_f32(*beta, "beta", own);
    require_shape(*beta, "beta", gates);
  }
}

void resolve_gated_delta(Signature& signature) {
  const TensorType& q = signature.inputs[q_input];
  const TensorType& k = signature.inputs[k_input];
  const TensorType& v = signature.inputs[v_input];
  require_dtype(q, "q", float_dtypes);
  require_dtype(k, "k", {q.dtype});
  require_dtype(v, "v", {q.dtype});
  require_rank(q, "q", 4);
  require_rank(k, "k", 4);
  require_rank(v, "v", 4);
  const int64_t batch = q.shape[0], tokens = q.shape[1], key_size = q.shape[3];
  const int64_t query_heads = q.shape[2], key_heads = k.shape[2], heads = v.shape[2];
  const int64_t value_size = v.shape[3];
  if (std::min({query_heads, key_heads, heads, key_size}) < 1) {
    refuse("the numbers of heads and the size of a key must each be at least 1");
  }
  require_shape(k, "k", {batch, tokens, key_heads, key_size});
  require_shape(v, "v", {batch, tokens, heads, value_size});
  if (heads % key_heads != 0) refuse("v's {} heads are not a multiple of k's {}", heads, key_heads);
  if (heads % query_heads != 0 && query_heads % heads != 0) {
    refuse("q's {} heads are neither a multiple nor a divisor of v's {}", query_heads, heads);
  }
  resolve_gates(signature, {batch, tokens, heads}, key_size);
  if (signature.params.reals("scale").empty()) {
    signature.params.set_reals("scale", {1 / std::sqrt(static_cast<double>(key_size))});
  }
  require_finite(signature.params, "scale");
  signature.outputs = {{q.dtype, {batch, tokens, std::max(heads, query_heads), value_size}},
                       resolve_state(signature, state_input, {batch, heads, key_size, value_size})};
}

// Keys have a length of 1, as a model's do. Longer ones would make the state grow without limit.
void normalize_keys(Tensor& k, const Signature&, Fill, Random&) {
  const int64_t size = k.shape().back();
  for (int64_t first = 0; first < k.size(); first += size) {
    const std::vector<double> key = reals_at(k, first, size);
    double squares = 0;
    for (const double value : key) squares += value * value;
    if (squares == 0) continue;
    for (int64_t i = 0; i < size; ++i) k.set_real(first + i, key[i] / std::sqrt(squares));
  }
}

// Under `outliers` a few tokens wipe the state, past what a quotient of decays survives. Under
// `sparse` the zeros stay, and decay nothing.
void draw_decays(Tensor& decay, const Signature&, Fill fill, Random& random) {
  if (decay.size() == 0) return;
  const int64_t of_a_head = decay.type().rank() > 3 ? decay.shape()[3] : 1;
  for_each_decay_rate(decay.shape(), random, [&](int64_t index, double rate) {
    if (fill == Fill::sparse && decay.real(index) == 0) return;
    const bool wipes = fill == Fill::outliers && random.one_in(50 * of_a_head);
    decay.set_real(index, wipes ? -random.real(4, 100) : -rate);
  });
}

void draw_betas(Tensor& beta, const Signature&, Fill, Random& random) {
  refill(beta, 1.0 / 64, 1, random);
}

HeadResult scan_head(const Call& call, int64_t batch, int64_t head) {
  const Tensor& q = call.inputs[q_input];
  const Tensor& k = call.inputs[k_input];
  const Tensor& v = call.inputs[v_input];
  const Tensor* decay = given_input(call, decay_input);
  const Tensor* beta = given_input(call, beta_input);
  const Tensor* state = given_input(call, state_input);
  const DeltaRule::Sizes sizes{.tokens = v.shape()[1], .key = k.shape()[3], .value = v.shape()[3]};
  const int64_t heads = v.shape()[2], key_heads = k.shape()[2], query_heads = q.shape()[2];
  const auto shared_of = [&](int64_t fewer) {
    return call.params.word("sharing") == "tiled" ? head % fewer : head / (heads / fewer);
  };
  const int64_t key_head = shared_of(key_heads);
  const int64_t queries = std::max<int64_t>(query_heads / heads, 1);
  const int64_t first_query = queries > 1 ? head * queries : shared_of(query_heads);
  const int64_t decays = decay != nullptr && decay->type().rank() > 3 ? sizes.key : 1;
  const double scale = call.params.real("scale");

  std::vector<double> start;
  const int64_t state_size = sizes.key * sizes.value;
  if (state != nullptr) start = reals_at(*state, (batch * heads + head) * state_size, state_size);
  DeltaRule rule(sizes, start, /*corrects=*/call.params.word("rule") == "delta", call.arithmetic);
  HeadResult result;
  for (int64_t token = batch * sizes.tokens; token < (batch + 1) * sizes.tokens; ++token) {
    const int64_t row = token * heads + head;
    rule.take({.key = reals_at(k, (token * key_heads + key_head) * sizes.key, sizes.key),
               .value = reals_at(v, row * sizes.value, sizes.value),
               .log_decays = decay ? reals_at(*decay, row * decays, decays) : std::vector{0.0},
               .beta = beta ? beta->real(row) : 1});
    for (int64_t query = first_query; query < first_query + queries; ++query) {
      rule.read(reals_at(q, (token * query_heads + query) * sizes.key, sizes.key), scale, result.y);
    }
  }
  result.state = rule.state();
  return result;
}

Cost gated_delta_cost(const Signature& signature) {
  const auto key_size = static_cast<double>(signature.inputs[k_input].shape[3]);
  const double cell_steps = static_cast<double>(signature.inputs[v_input].size()) * key_size;
  const double of_decays = given_input(signature, decay_input) != nullptr ? cell_steps : 0;
  const double of_writes = (signature.params.word("rule") == "delta" ? 4 : 2) * cell_steps;
  const double of_reads = 2 * static_cast<double>(signature.outputs[0].size()) * key_size;
  // A chunked kernel decays the state only once a chunk.
  return {.flops = of_decays + of_writes + of_reads,
          .bytes = tensor_bytes(signature),
          .avoidable_flops = of_decays};
}

}  // namespace

void add_gated_delta_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "gated_delta",
      .summary = "The gated delta rule. For each token, the state S[B, H, D, E] is multiplied by "
                 "exp(decay), and gains beta·k⊗(v − k·S); then y = scale·q·S. v is [B, T, H, E], "
                 "and q and k are [B, T, heads, D], where k may have fewer heads and q fewer or "
                 "more. beta is [B, T, H], and so is decay, or [B, T, H, D]. If left out, decay "
                 "and the state are 0, and beta is 1.",
      .inputs = {{"q"},
                 {.name = "k", .adjust = normalize_keys},
                 {"v"},
                 {.name = "decay", .optional = true, .adjust = draw_decays},
                 {.name = "beta", .optional = true, .adjust = draw_betas},
                 {.name = "state", .optional = true}},
      .params = {real_param("scale", "", "by default 1/sqrt(D)"),
                 word_param("rule", {"delta", "additive"}, "additive writes beta·k⊗v"),
                 word_param("sharing", {"grouped", "tiled"},
                            "of n heads of k or q, with n < H, head h takes h / (H/n) or h mod n")},
      .outputs = {{"y"}, {"state"}},
      .example = "gated_delta f32:1x5x2x7 f32:1x5x2x7 f32:1x5x2x3 f32:1x5x2 f32:1x5x2 f32:1x2x7x3",
      .fills = {Fill::uniform, Fill::positive, Fill::outliers, Fill::sparse},
      .resolve = resolve_gated_delta,
      .oracle = [](const Call& call) { return oracle_by_heads(call, scan_head); },
      .cost = gated_delta_cost,
      .family = "scan",
      .bound = "A running bound on the 2-norm of the error in each column of the state. It decays "
               "with the state, and no write of a unit key magnifies it. That holds token by "
               "token, and for chunks of up to 64 tokens, solved by substitution or an inverse.",
      .benchmarks = {"gated_delta {dtype}:1x64x2x128 {dtype}:1x64x2x128 {dtype}:1x64x4x128 "
                     "f32:1x64x4 f32:1x64x4 f32:1x4x128x128",
                     "gated_delta {dtype}:1x1x16x128 {dtype}:1x1x16x128 {dtype}:1x1x32x128 "
                     "f32:1x1x32 f32:1x1x32 f32:1x32x128x128"},
      .block_oracle = [](const Call& call) { return blocks_by_heads(call, scan_head); },
      .draw = draw_gated_delta,
      .contract_words = {.functions = {Function::exp}, .rounding_points = {RoundingPoint::state}},
  });
}

}  // namespace assay
