// accumulator, rounds=sum and rounds=partials, on reductions.
#include <algorithm>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/summation.h"

namespace score::contracts {
namespace {

// The terms of each output.
std::vector<Floats> gathered(const Call& call) {
  const Tensor input = call.input(0);
  const std::span<const int64_t> axes = call.integers("axes");
  std::vector<bool> is_reduced(input.rank(), axes.empty());
  for (const int64_t axis : axes) is_reduced[axis] = true;

  const Floats x = load(input);
  std::vector<Floats> terms(call.output().size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    int64_t output = 0;
    int64_t stride = 1;
    int64_t rest = i;
    for (int axis = input.rank() - 1; axis >= 0; --axis) {
      if (!is_reduced[axis]) {
        output += rest % input.dim(axis) * stride;
        stride *= input.dim(axis);
      }
      rest /= input.dim(axis);
    }
    terms[output].push_back(x[i]);
  }
  return terms;
}

void reduce(const Call& call, const Summation& sum) {
  Floats y;
  for (Floats& terms : gathered(call)) {
    if (call.op() == "reduce_sum_square") {
      for (float& term : terms) term *= term;
    }
    const float total = sum(terms);
    y.push_back(call.op() == "reduce_mean" ? total / static_cast<float>(terms.size()) : total);
  }
  store(call.output(), y);
}

}  // namespace

void add_reductions(DeclaredKernels& kernels) {
  const auto add = [&](Declaration declaration, const Summation& sum) {
    kernels.correct(declaration, with(reduce, sum));
    declaration.name = "lost_term." + declaration.name;
    kernels.faulty(declaration, with(reduce, losing_a_term(sum)));
  };
  add({"f16_sum", "reduce_sum", f16, "accumulator=f16"}, {.accumulator = to_f16});
  add({"bf16_lanes", "reduce_sum", bf16, "accumulator=bf16"}, {.accumulator = to_bf16, .lanes = 8});
  add({"f16_lanes", "reduce_mean", f16, "accumulator=f16"}, {.accumulator = to_f16, .lanes = 8});
  add({"stored_sum", "reduce_mean", f16, "rounds=sum"}, {.result = to_f16});
  add({"two_passes", "reduce_sum", f16, "rounds=partials"},
      {.part_length = 256, .partials = to_f16});
  add({"atomic_adds", "reduce_sum_square", bf16, "rounds=partials"},
      {.part_count = 16, .parts = Parts::running_total, .partials = to_bf16});

  kernels.faulty({"too_narrow.accumulator_for_partials", "reduce_sum", f16, "rounds=partials"},
                 with(reduce, {.accumulator = to_f16}));
  kernels.faulty({"too_narrow.accumulator_for_sum", "reduce_mean", f16, "rounds=sum"},
                 with(reduce, {.accumulator = to_f16, .lanes = 8}));
  kernels.faulty({"too_narrow.bf16_sum", "reduce_sum", f16, "accumulator=f16"},
                 with(reduce, {.accumulator = to_bf16}));
}

}  // namespace score::contracts
