#include "validation/tunings_to_check.h"

#include <assay/dataset.h>

#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <string>

namespace assay {
namespace {

// The values of each tunable, whose first is its default.
using Choices = std::vector<std::vector<int64_t>>;

Dataset combinations(const Choices& choices, bool compiles) {
  constexpr double most_to_try_all = 64;
  std::vector<Dataset> factors;
  double count = 1;
  for (const std::vector<int64_t>& values : choices) {
    factors.push_back(axis(std::to_string(factors.size()), values));
    count *= static_cast<double>(values.size());
  }
  if (compiles || count > most_to_try_all) return all_pairs(factors);
  return std::accumulate(factors.begin() + 1, factors.end(), factors.front(), std::multiplies());
}

std::vector<Tuning> list_tunings(const Choices& choices, const Tuning& defaults, bool compiles) {
  std::vector<Tuning> tunings;
  std::set<Tuning> listed = {defaults};
  const auto add = [&](const Tuning& tuning) {
    if (listed.insert(tuning).second) tunings.push_back(tuning);
  };
  // A kernel may decline a combination, and each of its values must be run all the same.
  for (size_t tunable = 0; tunable < choices.size(); ++tunable) {
    Tuning tuning = defaults;
    for (const int64_t value : choices[tunable]) {
      tuning[tunable] = value;
      add(tuning);
    }
  }
  for (const Row& row : combinations(choices, compiles).rows) {
    Tuning tuning;
    while (tuning.size() < choices.size()) {
      tuning.push_back(row.integer(std::to_string(tuning.size())));
    }
    add(tuning);
  }
  return tunings;
}

}  // namespace

const std::vector<Tuning>& tunings_to_check(const KernelInfo& kernel) {
  static const std::vector<Tuning> none;
  if (kernel.tunables.empty()) return none;
  Choices choices;
  for (const TunableInfo& tunable : kernel.tunables) choices.push_back(tunable.values);
  const bool compiles = kernel.target.compiles_at_run_time;

  // Every case asks, and making the list takes longer than checking a small one.
  static std::mutex mutex;
  static std::map<std::pair<Choices, bool>, std::vector<Tuning>> lists;
  const std::lock_guard lock(mutex);
  const auto [list, is_new] = lists.try_emplace({choices, compiles});
  if (is_new) list->second = list_tunings(choices, default_tuning(kernel), compiles);
  return list->second;
}

}  // namespace assay
