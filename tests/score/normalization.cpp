#include <algorithm>
#include <numeric>

#include "tests/score/score.h"

namespace score {
namespace {

enum class Softmax : uint8_t {
  three_passes,
  beta_after_shift,
  online,
  unshifted,
  maximum_from_zero,
  maximum_without_tail,
  online_from_infinity,
  f16_sum,
  ignores_beta,
};

// The running maximum and the sum relative to it, in one pass.
std::pair<float, float> online(const Floats& x, bool guards_infinity) {
  float top = -INFINITY;
  float sum = 0;
  for (const float value : x) {
    if (guards_infinity && value == -INFINITY) continue;
    const float next = max_with_nan(top, value);
    sum = sum * std::exp(top - next) + std::exp(value - next);
    top = next;
  }
  return {top, sum};
}

void softmax_row(Floats& x, float beta, Softmax kind) {
  const bool beta_later = kind == Softmax::beta_after_shift && beta > 0;
  for (float& value : x) value *= beta_later || kind == Softmax::ignores_beta ? 1 : beta;
  const int64_t searched =
      kind == Softmax::maximum_without_tail && x.size() > 4 ? std::ssize(x) / 4 * 4 : std::ssize(x);
  float top = std::accumulate(x.begin(), x.begin() + searched,
                              kind == Softmax::maximum_from_zero ? 0 : -INFINITY, max_with_nan);
  if (kind == Softmax::unshifted) top = 0;
  const auto power = [&](float value) { return std::exp((value - top) * (beta_later ? beta : 1)); };
  float sum = 0;
  for (const float value : x)
    sum = kind == Softmax::f16_sum ? round_to_f16(sum + power(value)) : sum + power(value);
  if (kind == Softmax::online || kind == Softmax::online_from_infinity) {
    std::tie(top, sum) = online(x, kind == Softmax::online);
  }
  for (float& value : x)
    value = kind == Softmax::three_passes ? power(value) / sum : power(value) * (1 / sum);
}

void softmax(const Call& call, Softmax kind) {
  const Around around(call.input(0), call.integer("axis"));
  Floats values = load(call.input(0));
  for (int64_t row = 0; row < around.rows(); ++row) {
    Floats x = around.row(values, row);
    softmax_row(x, static_cast<float>(call.real("beta")), kind);
    for (int64_t i = 0; i < around.length; ++i) values[around.at(row, i)] = x[i];
  }
  store(call.output(), values);
}

enum class Norm : uint8_t {
  two_passes,
  welford,
  one_pass,
  epsilon_outside,
  unbiased,
  fixed_epsilon
};

std::pair<float, float> moments(std::span<const float> x, Norm norm) {
  const auto count = static_cast<float>(x.size());
  float mean = 0;
  float squares = 0;
  if (norm == Norm::welford) {
    float seen = 0;
    for (const float value : x) {
      const float before = value - mean;
      mean += before / ++seen;
      squares += before * (value - mean);
    }
    return {mean, squares / count};
  }
  mean = std::accumulate(x.begin(), x.end(), 0.0F) / count;
  const float centre = norm == Norm::one_pass ? 0 : mean;
  for (const float value : x) squares += (value - centre) * (value - centre);
  if (norm == Norm::one_pass) return {mean, max_with_nan(squares / count - mean * mean, 0)};
  return {mean, squares / (norm == Norm::unbiased && count > 64 ? count - 1 : count)};
}

void layer_norm(const Call& call, Norm norm) {
  Floats x = load(call.input(0));
  const Floats gamma = load(call.input(1));
  const Floats beta = call.input_count() > 2 ? load(call.input(2)) : Floats(gamma.size());
  const float epsilon =
      norm == Norm::fixed_epsilon ? 1e-5F : static_cast<float>(call.real("epsilon"));
  for (size_t start = 0; start < x.size(); start += gamma.size()) {
    const std::span<float> row = std::span(x).subspan(start, gamma.size());
    const auto [mean, variance] = moments(row, norm);
    const float factor = 1 / (norm == Norm::epsilon_outside ? std::sqrt(variance) + epsilon
                                                            : std::sqrt(variance + epsilon));
    for (size_t i = 0; i < row.size(); ++i) row[i] = (row[i] - mean) * factor * gamma[i] + beta[i];
  }
  store(call.output(), x);
}

enum class Attention : uint8_t { right, f16_probabilities, causal_off_by_one, heads_by_remainder };

void attention(const Call& call, Attention kind) {
  const Floats q = load(call.input(0));
  const Floats k = load(call.input(1));
  const Floats v = load(call.input(2));
  const Tensor y = call.output();
  const int64_t size = call.input(0).dim(3);
  const int64_t key_heads = call.input(1).dim(1);
  const int64_t keys = call.input(1).dim(2);
  Floats result(y.size());
  for (int64_t query = 0; query < y.size(0, 3); ++query) {
    const int64_t token = query % y.dim(2);
    const int64_t head = query / y.dim(2) % y.dim(1);
    const int64_t key_head =
        kind == Attention::heads_by_remainder ? head % key_heads : head / (y.dim(1) / key_heads);
    const int64_t first = (query / y.size(1, 3) * key_heads + key_head) * keys;
    const int64_t seen = kind == Attention::causal_off_by_one && token >= 32 ? token : token + 1;
    Floats scores(call.flag("causal") ? std::min(keys, seen) : keys);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      for (int64_t i = 0; i < size; ++i)
        scores[key] += q[query * size + i] * k[(first + key) * size + i];
    }
    softmax_row(scores, static_cast<float>(call.real("scale")), Softmax::three_passes);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      const float weight =
          kind == Attention::f16_probabilities ? round_to_f16(scores[key]) : scores[key];
      for (int64_t i = 0; i < y.dim(3); ++i)
        result[query * y.dim(3) + i] += weight * v[(first + key) * y.dim(3) + i];
    }
  }
  store(y, result);
}

}  // namespace

void add_normalization(Kernels& kernels) {
  const auto add_softmax = [&](const char* name, uint32_t mask, Softmax kind) {
    kernels.add({name, "softmax", mask}, variant(softmax, kind));
  };
  add_softmax("correct.three_passes", floats | q8, Softmax::three_passes);
  add_softmax("correct.beta_after_shift", f32, Softmax::beta_after_shift);
  add_softmax("correct.online", f32 | f16, Softmax::online);
  add_softmax("range.unshifted", f32, Softmax::unshifted);
  add_softmax("identity.maximum_from_zero", f16, Softmax::maximum_from_zero);
  add_softmax("vector_tail.maximum_without_tail", f32, Softmax::maximum_without_tail);
  add_softmax("nan.online_from_infinity", f32, Softmax::online_from_infinity);
  add_softmax("narrow_operands.f16_sum", f16, Softmax::f16_sum);
  add_softmax("parameters.ignores_beta", dtypes(ASSAY_QASYMM8), Softmax::ignores_beta);

  const auto add_norm = [&](const char* name, uint32_t mask, Norm norm) {
    kernels.add({name, "layer_norm", mask}, variant(layer_norm, norm));
  };
  add_norm("correct.two_passes", floats, Norm::two_passes);
  add_norm("correct.welford", f32, Norm::welford);
  add_norm("range.one_pass", f32, Norm::one_pass);
  add_norm("range.one_pass_f16", f16, Norm::one_pass);
  add_norm("range.epsilon_outside", bf16, Norm::epsilon_outside);
  add_norm("parameters.unbiased_when_long", f32, Norm::unbiased);
  add_norm("parameters.fixed_epsilon", f16, Norm::fixed_epsilon);

  kernels.add({"correct.unfused", "attention", floats}, variant(attention, Attention::right));
  kernels.add({"correct.f16_probabilities", "attention", f16},
              variant(attention, Attention::f16_probabilities));
  kernels.add({"narrow_operands.f16_probabilities", "attention", f32},
              variant(attention, Attention::f16_probabilities));
  kernels.add({"tile.causal_past_one_tile", "attention", f16},
              variant(attention, Attention::causal_off_by_one));
  kernels.add({"broadcasting.heads_by_remainder", "attention", bf16},
              variant(attention, Attention::heads_by_remainder));
}

}  // namespace score
