#include "datasets/generation/generated_cases.h"

#include <algorithm>
#include <cmath>

#include "framework/support/parallel.h"

namespace assay {
namespace {

// Every backend runs these, for some 500 pairs of op and dtype.
int64_t count_in_a_suite(const Op& op, const Generator& generator, const Generation& generation) {
  constexpr double most = 110;
  constexpr double least = 12;
  const double variety = generator.variety();
  // An op that takes any dtype has little code for each.
  const double share = op.dtypes == core_dtypes ? 0.25 : 1;
  const auto count =
      static_cast<int64_t>(std::max(least, most * share * variety * variety * variety));
  return std::min(count, generation.count.value_or(count));
}

}  // namespace

std::optional<DrawnCase> numbered_case(const Generator& generator, uint64_t seed, int64_t number) {
  Random random = generator.random_for(seed, number, /*attempt=*/0);
  return generator.draw(recipe_for_checking(number, random), random, /*domain=*/nullptr);
}

std::vector<Case> generated_cases(std::span<const Op* const> ops, DTypeSet wanted,
                                  const Catalogue& catalogue, const Generation& generation) {
  std::vector<std::vector<Case>> of_each_op(ops.size());
  parallel_for(std::ssize(ops), most_threads(), [&](int64_t index, size_t) {
    const Op& op = *ops[index];
    for (const DType dtype : op.dtypes) {
      if (!wanted.contains(dtype) && !has_constants(op)) continue;
      const Generator generator(op, dtype, catalogue);
      if (!generator.has_cases_of(wanted)) continue;
      const int64_t count = count_in_a_suite(op, generator, generation);
      for (int64_t number = 0; number < count; ++number) {
        std::optional<DrawnCase> drawn = numbered_case(generator, generation.seed, number);
        if (drawn) of_each_op[index].push_back(std::move(drawn->test_case));
      }
    }
  });
  std::vector<Case> cases;
  for (std::vector<Case>& own : of_each_op) std::ranges::move(own, std::back_inserter(cases));
  return cases;
}

}  // namespace assay
