#include "datasets/generation/generated_cases.h"

#include <algorithm>
#include <cmath>

#include "framework/support/parallel.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

// Every backend runs these, for some 500 pairs of op and dtype.
int64_t count_in_a_suite(const Op& op, const Generator& generator, const Generation& generation) {
  constexpr double most = 110;
  constexpr double least = 12;
  const double variety = generator.variety();
  // An op that takes any dtype has little code for each.
  double share = (op.dtypes & core_dtypes) == core_dtypes ? 0.25 : 1;
  if (generator.has_other_dtypes()) share /= 2;
  const auto count =
      static_cast<int64_t>(std::max(least, most * share * variety * variety * variety));
  return std::min(count, generation.count.value_or(count));
}

// One choice is drawn anew, or two sizes change places.
std::optional<DrawnCase> sibling_of(const DrawnCase& first, const Generator& generator,
                                    Random& random) {
  Choices choices = first.choices;
  if (first.sizes.size() > 1 && random.one_in(3)) {
    int64_t& one = choices[any_item(first.sizes, random).name];
    std::swap(one, choices[any_item(first.sizes, random).name]);
  } else {
    choices.erase(std::next(choices.begin(), random.integer(0, std::ssize(choices) - 1)));
  }
  return generator.complete(std::move(choices), random);
}

}  // namespace

std::optional<DrawnCase> numbered_case(const Generator& generator, uint64_t seed, int64_t number) {
  Random random = generator.random_for(seed, number, /*attempt=*/0);
  const Recipe recipe = recipe_for_checking(number, random);
  // A kernel that keeps something from its last call, under too short a key, needs like cases in a
  // row. There are several, since jobs take cases in turn.
  constexpr int64_t period = 40;
  constexpr int64_t first_of_family = 33;
  if (number % period > first_of_family && recipe.is_small) {
    const int64_t first_number = number - number % period + first_of_family;
    const std::optional<DrawnCase> first = numbered_case(generator, seed, first_number);
    constexpr int most_tries = 8;
    constexpr double most_work_to_repeat = 1e6;
    for (int tried = 0; tried < most_tries && first && !first->choices.empty(); ++tried) {
      std::optional<DrawnCase> sibling = sibling_of(*first, generator, random);
      const bool is_new = sibling && sibling->choices != first->choices;
      if (is_new &&
          sibling->work <= 2 * std::min(first->work, most_work_to_repeat) + recipe.most_work)
        return sibling;
    }
  }
  return generator.draw(recipe, random, /*domain=*/nullptr);
}

std::vector<Case> generated_cases(std::span<const Op* const> ops, DTypeSet wanted,
                                  const Catalogue& catalogue, const Generation& generation) {
  std::vector<std::vector<Case>> of_each_op(ops.size());
  parallel_for(std::ssize(ops), most_threads(), [&](int64_t index, size_t) {
    const Op& op = *ops[index];
    for (const DType dtype : op.dtypes) {
      for (const Generator& generator : generators_of(op, dtype, catalogue, wanted)) {
        const int64_t count = count_in_a_suite(op, generator, generation);
        for (int64_t number = 0; number < count; ++number) {
          std::optional<DrawnCase> drawn = numbered_case(generator, generation.seed, number);
          if (drawn) of_each_op[index].push_back(std::move(drawn->test_case));
        }
      }
    }
  });
  std::vector<Case> cases;
  for (std::vector<Case>& own : of_each_op) std::ranges::move(own, std::back_inserter(cases));
  return cases;
}

}  // namespace assay
