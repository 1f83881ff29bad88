// operands, accumulator, exp.ulp and rounds=scores, on attention.
#include <algorithm>
#include <numeric>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"
#include "tests/score/contracts/summation.h"

namespace score::contracts {
namespace {

struct Attention {
  // Of both products: q and k, then the probabilities and v.
  Rounding operands = whole;
  bool scales_q_first = false;
  Rounding scores = whole;
  Function exp = exact_exp;
  // Over the keys. Its accumulator is that of every other step too.
  Summation sum = {};
};

// One query, and the keys and values that it sees.
struct Row {
  std::span<const float> query;
  const float* keys;
  const float* values;
  int64_t key_count;
  std::span<float> output;
};

Floats scores_of(const Row& row, float scale, const Attention& how) {
  const Summation dot = {.accumulator = how.sum.accumulator};
  const int64_t size = std::ssize(row.query);
  Floats query(size);
  for (int64_t i = 0; i < size; ++i) {
    query[i] = how.operands(how.scales_q_first ? row.query[i] * scale : row.query[i]);
  }
  Floats scores(row.key_count);
  Floats terms(size);
  for (int64_t key = 0; key < row.key_count; ++key) {
    for (int64_t i = 0; i < size; ++i) terms[i] = query[i] * row.keys[key * size + i];
    scores[key] = how.scores(dot(terms));
    if (!how.scales_q_first) scores[key] = how.scores(dot.accumulator(scores[key] * scale));
  }
  return scores;
}

void attend(const Row& row, float scale, const Attention& how) {
  const Rounding narrow = how.sum.accumulator;
  Floats weights = scores_of(row, scale, how);
  const float top = std::accumulate(weights.begin(), weights.end(), -INFINITY, max_with_nan);
  for (float& weight : weights) weight = narrow(how.exp(narrow(weight - top)));
  const float total = how.sum(weights);
  for (float& weight : weights) weight = how.operands(narrow(weight / total));

  const int64_t size = std::ssize(row.output);
  Floats terms(row.key_count);
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t key = 0; key < row.key_count; ++key) {
      terms[key] = weights[key] * row.values[key * size + i];
    }
    row.output[i] = how.sum(terms);
  }
}

void attention(const Call& call, const Attention& how) {
  const Tensor queries = call.input(0);
  const Tensor keys = call.input(1);
  const Tensor values = call.input(2);
  const Floats q = load(queries);
  Floats k = load(keys);
  Floats v = load(values);
  std::ranges::transform(k, k.begin(), how.operands);
  std::ranges::transform(v, v.begin(), how.operands);
  Floats y(call.output().size());
  for (int64_t i = 0; i < queries.size(0, 3); ++i) {
    const int64_t token = i % queries.dim(2);
    const int64_t shared_head = i / queries.dim(2) / (queries.dim(1) / keys.dim(1));
    const Row row = {
        .query = std::span(q).subspan(i * queries.dim(3), queries.dim(3)),
        .keys = k.data() + shared_head * keys.size(2, 4),
        .values = v.data() + shared_head * values.size(2, 4),
        .key_count = call.flag("causal") ? std::min(token + 1, keys.dim(2)) : keys.dim(2),
        .output = std::span(y).subspan(i * values.dim(3), values.dim(3))};
    attend(row, static_cast<float>(call.real("scale")), how);
  }
  store(call.output(), y);
}

}  // namespace

void add_attention(DeclaredKernels& kernels) {
  const auto correct = [&](const char* name, uint32_t mask, const char* word,
                           const Attention& how) {
    kernels.correct({name, "attention", mask, word}, with(attention, how));
  };
  const auto faulty = [&](const char* name, uint32_t mask, const char* word, const Attention& how) {
    kernels.faulty({name, "attention", mask, word}, with(attention, how));
  };
  const Summation lossy = losing_a_term({});
  correct("tf32", f32, "operands=tf32", {.operands = to_tf32_truncated, .scales_q_first = true});
  correct("bf16_operands", f32, "operands=bf16", {.operands = to_bf16});
  correct("f16_operands", f32, "operands=f16", {.operands = to_f16});
  faulty("too_coarse.bf16_for_tf32", f32, "operands=tf32", {.operands = to_bf16});
  faulty("lost_term.tf32", f32, "operands=tf32", {.operands = to_tf32, .sum = lossy});

  correct("stored_scores", f16, "rounds=scores", {.scores = to_f16});
  faulty("too_coarse.bf16_scores", f16, "rounds=scores", {.scores = to_bf16});
  faulty("lost_term.stored_scores", f16, "rounds=scores", {.scores = to_f16, .sum = lossy});

  correct("quartic", f32, "exp.ulp=700", {.exp = quartic_exp});
  // As for softmax, the word allows the rescaling of an online sum too.
  faulty("too_coarse.by_exp", f32, "exp.ulp=200", {.exp = estimated_exp(3200)});

  const Summation in_f16 = {.accumulator = to_f16};
  correct("f16_sum", f16, "accumulator=f16", {.sum = in_f16});
  faulty("lost_term.f16_sum", f16, "accumulator=f16", {.sum = losing_a_term(in_f16)});
}

}  // namespace score::contracts
