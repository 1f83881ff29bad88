#include "datasets/generation/recipe.h"

#include <algorithm>

#include "framework/support/random_picks.h"

namespace assay {
namespace {

// The numbers that leave `remainder` when divided by `period`, unless an earlier tier has them.
struct Tier {
  uint64_t period;
  uint64_t remainder;
  double most_work;
  bool is_for_pairs = false;  // two sizes get nearly all of the work
};

// Each takes about the same time in all.
constexpr Tier tiers[] = {{.period = 503, .remainder = 100, .most_work = 3e8},
                          {.period = 127, .remainder = 57, .most_work = 5e7},
                          {.period = 37, .remainder = 9, .most_work = 2.4e7, .is_for_pairs = true},
                          {.period = 13, .remainder = 2, .most_work = 7e6},
                          {.period = 3, .remainder = 1, .most_work = 1.2e6},
                          {.period = 1, .remainder = 0, .most_work = 3e5}};
constexpr double most_work_of_a_small_case = 1.2e6;

}  // namespace

Recipe recipe_for_checking(uint64_t number, Random& random) {
  const Tier& tier = *std::ranges::find_if(
      tiers, [&](const Tier& each) { return number % each.period == each.remainder; });
  Recipe recipe{.most_work = tier.most_work};
  if (random.one_in(6)) recipe.style.grain = any_item({4, 8, 16, 16, 32, 64}, random);
  if (random.one_in(3)) recipe.style.usual_percent = 40;
  recipe.is_small = tier.most_work <= most_work_of_a_small_case;
  if (tier.period == 1) {
    recipe.grown_sizes = any_item({0, 0, 0, 1}, random);
  } else if (recipe.is_small) {
    recipe.grown_sizes = any_item({0, 0, 0, 1, 1, 1, 2, 2}, random);
  } else {
    recipe.grown_sizes = any_item({0, 1, 1, 2, 2, 2, 2, 3, 3, Recipe::every_size}, random);
  }
  if (tier.is_for_pairs) recipe.grown_sizes = 2;
  recipe.keeps_others_small = tier.is_for_pairs || (!recipe.is_small && random.one_in(4));
  if (recipe.grown_sizes == 0 && tier.most_work > 1e7) recipe.grown_sizes = 2;
  if (recipe.grown_sizes != 0) recipe.octaves = static_cast<int>(random.integer(5, 13));
  return recipe;
}

Recipe recipe_for_search(Random& random) {
  constexpr int any = Style::any_grain;
  return {.most_work = 2e8,
          .style = {.grain = any_item({1, 16, 32, 64, 128, any, any, any, any}, random),
                    .usual_percent = any_item({0, 50, 50, 80}, random)}};
}

Recipe recipe_for_timing(Random& random) {
  return {.most_work = any_item({1, 2, 4}, random) * 5e7,
          .grown_sizes = Recipe::every_size,
          .octaves = 6,
          .style = {.grain = 16, .usual_percent = 100},
          .is_for_timing = true};
}

Recipe recipe_for_layers(Random& random) {
  Recipe recipe = recipe_for_timing(random);
  recipe.most_work *= any_item({1, 2, 4, 8}, random);
  recipe.octaves = static_cast<int>(random.integer(8, 14));
  return recipe;
}

double mean_work_for_checking() {
  double sum = 0;
  for (const Tier& tier : tiers) sum += tier.most_work / static_cast<double>(tier.period);
  return sum;
}

}  // namespace assay
