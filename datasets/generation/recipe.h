// How costly a generated case is to be, and how it gets there.
#pragma once

#include <cstdint>

#include "datasets/generation/chooser.h"

namespace assay {

struct Recipe {
  static constexpr int every_size = -1;

  // About the nanoseconds that all runs of a plain native kernel take, with their checks.
  double most_work = 0;
  // So many sizes grow, by `octaves` in all, from a case that is smaller by as much.
  int grown_sizes = 0;
  int octaves = 0;
  bool keeps_others_small = false;
  Style style = {};
  bool is_for_timing = false;
  bool is_small = false;  // of those for checking
};

// Most numbers give small cases, and a few large ones. Any run of numbers has its share of each.
Recipe recipe_for_checking(uint64_t number, Random& random);
// For finding the first case that a kernel accepts.
Recipe recipe_for_search(Random& random);
// Of a size like that of the suite `operators`.
Recipe recipe_for_timing(Random& random);
// From that size up to a real layer's.
Recipe recipe_for_layers(Random& random);

// A kernel that accepts only large cases may pass its recipe's work, but not this.
inline constexpr double most_work_of_any_case = 2e9;
double mean_work_for_checking();

}  // namespace assay
