// exp.ulp, domain, accumulator and rounds=exponentials, on softmax.
#include <numeric>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"
#include "tests/score/contracts/summation.h"

namespace score::contracts {
namespace {

struct Softmax {
  Function exp = exact_exp;
  bool subtracts_maximum = true;
  // As they wait in the output for the division.
  Rounding exponentials = whole;
  bool sums_before_rounding = false;
  // Its accumulator is that of every other step too.
  Summation sum = {};
};

void softmax_row(Floats& x, float beta, const Softmax& how) {
  const Rounding narrow = how.sum.accumulator;
  for (float& value : x) value = narrow(value * beta);
  const float top =
      how.subtracts_maximum ? std::accumulate(x.begin(), x.end(), -INFINITY, max_with_nan) : 0;
  for (float& value : x) value = narrow(how.exp(narrow(value - top)));
  const Floats unrounded = x;
  for (float& value : x) value = how.exponentials(value);
  const float sum = how.sum(how.sums_before_rounding ? unrounded : x);
  for (float& value : x) value /= sum;
}

void softmax(const Call& call, const Softmax& how) {
  const Around around(call.input(0), call.integer("axis"));
  Floats values = load(call.input(0));
  for (int64_t row = 0; row < around.rows(); ++row) {
    Floats x = around.row(values, row);
    softmax_row(x, static_cast<float>(call.real("beta")), how);
    for (int64_t i = 0; i < around.length; ++i) values[around.at(row, i)] = x[i];
  }
  store(call.output(), values);
}

Run unshifted_softmax(const Call& call) {
  require(std::abs(call.real("beta")) <= 1, "beta would take x out of exp's range");
  return with(softmax, {.subtracts_maximum = false});
}

}  // namespace

void add_softmax(DeclaredKernels& kernels) {
  const auto correct = [&](const char* name, uint32_t mask, const char* word, const Softmax& how) {
    kernels.correct({name, "softmax", mask, word}, with(softmax, how));
  };
  const auto faulty = [&](const char* name, uint32_t mask, const char* word, const Softmax& how) {
    kernels.faulty({name, "softmax", mask, word}, with(softmax, how));
  };
  kernels.correct({"unshifted", "softmax", f32, "domain=-30,30"}, Prepare(unshifted_softmax));

  correct("quartic", f32, "exp.ulp=700", {.exp = quartic_exp});
  correct("by_exp", f32, "exp.ulp=200", {.exp = estimated_exp(196)});
  // The word allows an online sum, which is rescaled by an approximate exp several times. So a
  // softmax may err by six times the ulps of its exp, and thrice is too little to be a fault.
  faulty("too_coarse.by_exp", f32, "exp.ulp=200", {.exp = estimated_exp(2000)});
  faulty("lost_term.by_exp", f32, "exp.ulp=200",
         {.exp = estimated_exp(196), .sum = losing_a_term({})});

  const char* rounds = "rounds=exponentials";
  correct("stored_exponentials", f16, rounds, {.exponentials = to_f16});
  correct("stored_after_the_sum", bf16, rounds,
          {.exponentials = to_bf16, .sums_before_rounding = true});
  faulty("too_coarse.exponentials_of_9_bits", f16, rounds, {.exponentials = to_9_bits});
  faulty("too_coarse.accumulator_for_exponentials", f16, rounds, {.sum = {.accumulator = to_f16}});
  faulty("lost_term.stored_exponentials", f16, rounds,
         {.exponentials = to_f16, .sum = losing_a_term({})});

  const Summation in_f16 = {.accumulator = to_f16, .lanes = 8};
  correct("f16_lanes", f16, "accumulator=f16", {.sum = in_f16});
  correct("bf16_sum", bf16, "accumulator=bf16", {.sum = {.accumulator = to_bf16}});
  faulty("lost_term.f16_lanes", f16, "accumulator=f16", {.sum = losing_a_term(in_f16)});
}

}  // namespace score::contracts
