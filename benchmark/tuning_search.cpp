#include "benchmark/tuning_search.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace assay {
namespace {

class Search {
 public:
  Search(const KernelInfo& kernel, const std::function<double(const Tuning&)>& cost,
         const std::function<bool()>& in_time)
      : kernel_(kernel), cost_(cost), in_time_(in_time), best_(default_tuning(kernel)) {
    costs_[best_] = cost(best_);
  }

  // Improves one tunable at a time, until none of them helps.
  void descend() {
    for (Tuning start; start != best_;) {
      start = best_;
      for (size_t axis = 0; axis < best_.size(); ++axis) {
        for (const int64_t value : kernel_.tunables[axis].values) {
          Tuning neighbour = best_;
          neighbour[axis] = value;
          visit(neighbour);
        }
      }
    }
  }

  // Tunables act together, so the rest of the space is visited too: in steps that share no factor
  // with its size, which reach every point and spread the first ones widely.
  void explore(uint64_t most_points) {
    uint64_t size = 1;
    for (const TunableInfo& tunable : kernel_.tunables) {
      size = std::min<uint64_t>(size * tunable.values.size(), 1 << 30);
    }
    constexpr uint64_t large_prime = 2654435761;
    for (uint64_t point = 1; point < std::min(size, most_points) && in_time_(); ++point) {
      uint64_t digits = point * large_prime % size;
      Tuning tuning;
      for (const TunableInfo& tunable : kernel_.tunables) {
        tuning.push_back(tunable.values[digits % tunable.values.size()]);
        digits /= tunable.values.size();
      }
      if (visit(tuning)) descend();
    }
  }

  std::vector<Tuning> ranking() const {
    std::vector<Tuning> ranked;
    for (const auto& [tuning, cost] : costs_) {
      if (std::isfinite(cost)) ranked.push_back(tuning);
    }
    std::ranges::stable_sort(ranked, {}, [&](const Tuning& tuning) { return costs_.at(tuning); });
    return ranked;
  }

 private:
  // Whether it is the new best.
  bool visit(const Tuning& tuning) {
    if (costs_.contains(tuning) || !in_time_()) return false;
    const double cost = costs_[tuning] = cost_(tuning);
    if (cost >= costs_[best_]) return false;
    best_ = tuning;
    return true;
  }

  const KernelInfo& kernel_;
  const std::function<double(const Tuning&)>& cost_;
  const std::function<bool()>& in_time_;
  std::map<Tuning, double> costs_;
  Tuning best_;
};

}  // namespace

std::vector<Tuning> search_tunings(const KernelInfo& kernel,
                                   const std::function<double(const Tuning&)>& cost,
                                   const std::function<bool()>& in_time) {
  Search search(kernel, cost, in_time);
  search.descend();
  search.explore(4096);
  return search.ranking();
}

}  // namespace assay
