#include "benchmark/stopping_rule.h"

#include <utility>

#include "framework/support/statistics.h"

namespace assay {
namespace {

// A rank test between two runs needs ten, which only the slowest kernels are spared.
constexpr size_t enough_for_a_test = 10;
constexpr size_t fewest_samples = 3;
constexpr double budgets_for_a_slow_kernel = 20;
constexpr size_t most_samples = 500;
constexpr double tight_interval = 0.02;

}  // namespace

bool StoppingRule::is_finished(double seconds) const {
  const size_t count = samples_.size();
  if (options_.repetitions > 0) return std::cmp_greater_equal(count, options_.repetitions);
  if (seconds < options_.least_seconds || count < fewest_samples) return false;
  if (count < enough_for_a_test) {
    return seconds >= budgets_for_a_slow_kernel * options_.budget_seconds;
  }
  const bool budget_is_spent = seconds >= options_.budget_seconds || count >= most_samples;
  return budget_is_spent || median_is_well_known();
}

bool StoppingRule::median_is_well_known() const {
  const Interval interval = median_interval(samples_);
  return interval.high - interval.low <= tight_interval * median(samples_);
}

}  // namespace assay
