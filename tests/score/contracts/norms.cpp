// rsqrt.ulp, accumulator, rounds=normalized and rounds=weighted, on norms.
#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"
#include "tests/score/contracts/summation.h"

namespace score::contracts {
namespace {

struct Norm {
  Function rsqrt = exact_rsqrt;
  Rounding normalized = whole;
  Rounding weighted = whole;
  // Its accumulator is that of every other step too.
  Summation sum = {};
};

void normalize(std::span<float> x, bool centres, float epsilon, const Norm& how) {
  const Rounding narrow = how.sum.accumulator;
  const auto count = static_cast<float>(x.size());
  const float mean = centres ? narrow(how.sum(x) / count) : 0;
  Floats squares;
  for (float& value : x) {
    value = narrow(value - mean);
    squares.push_back(value * value);
  }
  const float variance = narrow(how.sum(squares) / count);
  const float scale = narrow(how.rsqrt(narrow(variance + epsilon)));
  for (float& value : x) value = how.normalized(narrow(value * scale));
}

void norm(const Call& call, const Norm& how) {
  Floats values = load(call.input(0));
  const Floats gamma = load(call.input(1));
  const Floats beta = call.input_count() > 2 ? load(call.input(2)) : Floats(gamma.size());
  const auto epsilon = static_cast<float>(call.real("epsilon"));
  for (size_t start = 0; start < values.size(); start += gamma.size()) {
    const std::span<float> row = std::span(values).subspan(start, gamma.size());
    normalize(row, call.op() == "layer_norm", epsilon, how);
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = how.weighted(how.sum.accumulator(row[i] * gamma[i])) + beta[i];
    }
  }
  store(call.output(), values);
}

}  // namespace

void add_norms(DeclaredKernels& kernels) {
  const auto correct = [&](const Declaration& declaration, const Norm& how) {
    kernels.correct(declaration, with(norm, how));
  };
  const auto faulty = [&](const Declaration& declaration, const Norm& how) {
    kernels.faulty(declaration, with(norm, how));
  };
  correct({"newton", "rms_norm", f32, "rsqrt.ulp=80"}, {.rsqrt = newton_rsqrt});
  correct({"by_rsqrt", "layer_norm", f32, "rsqrt.ulp=200"}, {.rsqrt = estimated_rsqrt(196)});
  faulty({"too_coarse.by_rsqrt", "rms_norm", f32, "rsqrt.ulp=200"},
         {.rsqrt = estimated_rsqrt(600)});

  // Llama's RMSNorm casts back to the input's dtype before it applies the weight.
  correct({"cast_before_weight", "rms_norm", bf16, "rounds=normalized"}, {.normalized = to_bf16});
  correct({"cast_before_shift", "layer_norm", f16, "rounds=weighted"}, {.weighted = to_f16});
  correct({"three_ops", "layer_norm", bf16, "rounds=normalized,weighted"},
          {.normalized = to_bf16, .weighted = to_bf16});
  faulty({"too_coarse.truncated_before_weight", "rms_norm", bf16, "rounds=normalized"},
         {.normalized = to_bf16_truncated});
  faulty({"too_coarse.weighted_of_9_bits", "layer_norm", f16, "rounds=weighted"},
         {.weighted = to_9_bits});
  faulty({"too_coarse.at_both_points", "layer_norm", f16, "rounds=weighted"},
         {.normalized = to_f16, .weighted = to_f16});
  faulty({"lost_term.cast_before_weight", "rms_norm", bf16, "rounds=normalized"},
         {.normalized = to_bf16, .sum = losing_a_term({})});

  const Summation in_f16 = {.accumulator = to_f16, .lanes = 8};
  correct({"f16_lanes", "rms_norm", f16, "accumulator=f16"}, {.sum = in_f16});
  correct({"f16_lanes", "layer_norm", f16, "accumulator=f16"}, {.sum = in_f16});
  correct({"bf16_sum", "rms_norm", bf16, "accumulator=bf16"}, {.sum = {.accumulator = to_bf16}});
  faulty({"lost_term.f16_lanes", "rms_norm", f16, "accumulator=f16"},
         {.sum = losing_a_term(in_f16)});
  faulty({"lost_term.f16_lanes", "layer_norm", f16, "accumulator=f16"},
         {.sum = losing_a_term(in_f16)});
}

}  // namespace score::contracts
