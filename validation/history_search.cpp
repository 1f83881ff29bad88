#include "validation/history_search.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "framework/support/stopwatch.h"

namespace assay {
namespace {

using Places = std::vector<size_t>;  // among the earlier steps

// A buffer is sized by the first call or the largest, and a cache holds the last. Kernels may share
// either, and may touch it even as they decline a case.
Places likely_places(std::span<const Step> earlier, size_t kernel) {
  Places all(earlier.size());
  std::iota(all.begin(), all.end(), 0);
  Places accepted = all;
  std::erase_if(accepted, [&](size_t place) { return !earlier[place].was_accepted; });
  Places own = accepted;
  std::erase_if(own, [&](size_t place) { return earlier[place].kernel != kernel; });
  const auto bytes = [&](size_t place) {
    return tensor_bytes(earlier[place].test_case->signature);
  };

  Places likely;
  for (const Places* places : {&own, &accepted, &all}) {
    if (places->empty()) continue;
    const size_t largest = std::ranges::max(*places, {}, bytes);
    for (const size_t place : {places->front(), places->back(), largest}) {
      if (std::ranges::count(likely, place) == 0) likely.push_back(place);
    }
  }
  return likely;
}

// The likely steps, the first that each kernel accepted, and `reach` steps from each end of all
// and of the kernel's own.
History likely_part(std::span<const Step> earlier, size_t kernel, size_t reach) {
  const Places likely = likely_places(earlier, kernel);
  const auto own_count = static_cast<size_t>(std::ranges::count(earlier, kernel, &Step::kernel));
  const auto is_near_an_end = [&](size_t place, size_t count) {
    return place < reach || place + reach >= count;
  };
  History part;
  std::set<size_t> started_kernels;
  size_t own_place = 0;
  for (size_t place = 0; place < earlier.size(); ++place) {
    const Step& step = earlier[place];
    const bool is_own = step.kernel == kernel;
    const bool starts_kernel = step.was_accepted && started_kernels.insert(step.kernel).second;
    const bool is_near =
        is_near_an_end(place, earlier.size()) || (is_own && is_near_an_end(own_place, own_count));
    if (starts_kernel || is_near || std::ranges::count(likely, place) > 0) part.push_back(step);
    if (is_own) ++own_place;
  }
  return part;
}

// Delta debugging: leaves out ever shorter stretches, while the task still fails.
class Reduction {
 public:
  Reduction(History failing, Trials& trials, double seconds)
      : history_(std::move(failing)), trials_(trials), seconds_(seconds) {}

  History run() {
    constexpr size_t coarse_parts = 8;
    constexpr size_t few_steps = 3;
    cut_into_at_most(coarse_parts);
    if (history_.size() > few_steps) {
      if (std::optional<History> repeated = repetition()) return std::move(*repeated);
    }
    cut_into_at_most(history_.size());
    return std::move(history_);
  }

 private:
  bool in_time() const { return stopwatch_.seconds() < seconds_; }

  void cut_into_at_most(size_t most_parts) {
    size_t parts = 2;
    while (history_.size() > 1 && parts <= most_parts && in_time()) {
      const size_t stretch = (history_.size() + parts - 1) / parts;
      if (leave_out_stretches(stretch)) {
        parts = 2;
      } else if (stretch == 1 || parts == most_parts) {
        return;
      } else {
        parts = std::min(2 * parts, most_parts);
      }
    }
  }

  bool leave_out_stretches(size_t stretch) {
    const size_t size_before = history_.size();
    for (size_t start = 0; start < history_.size() && in_time();) {
      const size_t end = std::min(start + stretch, history_.size());
      History rest(history_.data(), history_.data() + start);
      rest.insert(rest.end(), history_.data() + end, history_.data() + history_.size());
      if (!rest.empty() && trials_.fails_after(rest)) {
        history_ = std::move(rest);
      } else {
        start = end;
      }
    }
    return history_.size() < size_before;
  }

  // A counter or a leak needs many calls, and any will do.
  std::optional<History> repetition() {
    constexpr int64_t margin = 32;  // an earlier case may have had every variant, and this has one
    const std::optional<int64_t> passes =
        trials_.passes_before_failure(margin * std::ssize(history_));
    if (passes.value_or(0) == 0) return std::nullopt;
    History repeated{step_of(trials_.task())};
    repeated.front().times = *passes;
    if (!trials_.fails_after(repeated)) return std::nullopt;
    return repeated;
  }

  History history_;
  Trials& trials_;
  const double seconds_;
  const Stopwatch stopwatch_;
};

}  // namespace

std::vector<History> likely_histories(std::span<const Step> earlier, size_t kernel) {
  std::vector<History> histories;
  for (const size_t place : likely_places(earlier, kernel)) histories.push_back({earlier[place]});
  return histories;
}

std::optional<History> search_history(std::span<const Step> earlier, Trials& trials) {
  constexpr size_t growth = 4;
  constexpr double least_seconds = 10;
  constexpr double replays_to_reduce = 16;
  for (size_t reach = 2;; reach *= growth) {
    History part = likely_part(earlier, trials.task().kernel, reach);
    const Stopwatch replay;
    if (trials.fails_after(part)) {
      const double seconds = std::max(least_seconds, replays_to_reduce * replay.seconds());
      return Reduction(std::move(part), trials, seconds).run();
    }
    if (part.size() == earlier.size()) return std::nullopt;
  }
}

}  // namespace assay
