#include "framework/support/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace assay {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double interval_tail = 0.025;
// Up to this many samples, a rank statistic's distribution is counted exactly.
constexpr size_t exact_limit = 60;
// An effect looks at every pair of samples, so more than this are thinned first.
constexpr size_t sample_limit = 1000;

// The distribution of a statistic, from 0 to `largest`, when nothing has changed.
struct NullDistribution {
  size_t largest = 0;
  double variance = 0;
  std::vector<double> cumulative = {};  // if empty, it is taken as normal

  void set_counts(std::vector<double> counts) {
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    const double total = counts.back();
    for (double& count : counts) count /= total;
    cumulative = std::move(counts);
  }
  double at_most(size_t value) const {
    if (!cumulative.empty()) return cumulative[value];
    const double distance = static_cast<double>(largest) / 2 - static_cast<double>(value) - 0.5;
    return std::erfc(distance / std::sqrt(variance) / std::numbers::sqrt2) / 2;
  }
};

// The counts are the coefficients of a product of polynomials; these apply one factor each.
void multiply(std::vector<double>& counts, size_t power, double sign) {
  for (size_t k = counts.size(); k-- > power;) counts[k] += sign * counts[k - power];
}
void divide_by_one_minus(std::vector<double>& counts, size_t power) {
  for (size_t k = power; k < counts.size(); ++k) counts[k] += counts[k - power];
}

std::vector<double> polynomial_one(size_t degree) {
  std::vector<double> counts{1};
  counts.resize(degree + 1);
  return counts;
}

NullDistribution sign_distribution(size_t n) {
  NullDistribution null{n, static_cast<double>(n) / 4};
  if (n > exact_limit) return null;
  std::vector<double> counts = polynomial_one(n);
  for (size_t i = 0; i < n; ++i) multiply(counts, 1, 1);
  null.set_counts(std::move(counts));
  return null;
}

NullDistribution signed_rank_distribution(size_t n) {
  NullDistribution null{n * (n + 1) / 2, static_cast<double>(n * (n + 1) * (2 * n + 1)) / 24};
  if (n > exact_limit) return null;
  std::vector<double> counts = polynomial_one(null.largest);
  for (size_t rank = 1; rank <= n; ++rank) multiply(counts, rank, 1);
  null.set_counts(std::move(counts));
  return null;
}

NullDistribution rank_sum_distribution(size_t m, size_t n) {
  NullDistribution null{m * n, static_cast<double>(m * n * (m + n + 1)) / 12};
  if (m + n > exact_limit) return null;
  std::vector<double> counts = polynomial_one(null.largest);
  for (size_t i = 1; i <= m; ++i) {  // the Gaussian binomial coefficient
    multiply(counts, n + i, -1);
    divide_by_one_minus(counts, i);
  }
  null.set_counts(std::move(counts));
  return null;
}

// The values that a test, which counts those on one side of it, would not reject.
Interval central_interval(std::span<const double> sorted, const NullDistribution& null) {
  size_t rejected = 0;
  while (rejected < sorted.size() / 2 && null.at_most(rejected) <= interval_tail) ++rejected;
  if (rejected == 0) return {-infinity, infinity};
  return {sorted[rejected - 1], sorted[sorted.size() - rejected]};
}

// Both rank statistics are the number of positive `shifts`, whose median is the estimate.
Effect effect_of(std::vector<double> shifts, const NullDistribution& null) {
  if (shifts.empty()) return {.interval = {0, infinity}};
  std::ranges::sort(shifts);
  const auto [first_tie, last_tie] = std::ranges::equal_range(shifts, 0.0);
  // A tie counts for no change, which can only make the test more cautious.
  const auto rarer_side = std::min(last_tie - shifts.begin(), shifts.end() - first_tie);
  const Interval interval = central_interval(shifts, null);
  return {.ratio = std::exp(median(shifts)),
          .interval = {std::exp(interval.low), std::exp(interval.high)},
          .p_value = std::min(1.0, 2 * null.at_most(static_cast<size_t>(rarer_side)))};
}

std::vector<double> logarithms(std::span<const double> samples) {
  const size_t count = std::min(samples.size(), sample_limit);
  std::vector<double> logs(count);
  for (size_t i = 0; i < count; ++i) {
    const double sample = samples[i * samples.size() / count];
    logs[i] = std::log(std::max(sample, 1e-9));  // a coarse clock can read 0
  }
  return logs;
}

Change verdict_of(const Effect& effect, double threshold) {
  if (effect.p_value <= significance) {
    if (effect.ratio > 1 + threshold) return Change::slower;
    if (effect.ratio < 1 - threshold) return Change::faster;
  }
  const bool within = effect.interval.low >= 1 - threshold && effect.interval.high <= 1 + threshold;
  return within ? Change::same : Change::inconclusive;
}

}  // namespace

double median(std::span<const double> samples) {
  if (samples.empty()) return 0;
  std::vector<double> values(samples.begin(), samples.end());
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

double spread(std::span<const double> samples) {
  const double centre = median(samples);
  if (centre == 0) return 0;
  std::vector<double> deviations;
  for (const double sample : samples) deviations.push_back(std::abs(sample - centre));
  return 1.4826 * median(deviations) / centre;
}

Interval median_interval(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  return central_interval(sorted, sign_distribution(sorted.size()));
}

std::string_view name_of(Change verdict) {
  constexpr std::array names{"same", "faster", "slower", "inconclusive"};
  return names.at(static_cast<size_t>(verdict));
}

Effect independent_effect(std::span<const double> before, std::span<const double> after) {
  const std::vector<double> old_logs = logarithms(before);
  const std::vector<double> new_logs = logarithms(after);
  std::vector<double> differences;
  for (const double old_log : old_logs) {
    for (const double new_log : new_logs) differences.push_back(new_log - old_log);
  }
  return effect_of(std::move(differences), rank_sum_distribution(old_logs.size(), new_logs.size()));
}

Effect paired_effect(std::span<const double> before, std::span<const double> after) {
  const size_t pairs = std::min(before.size(), after.size());
  const std::vector<double> old_logs = logarithms(before.first(pairs));
  std::vector<double> shifts = logarithms(after.first(pairs));
  for (size_t i = 0; i < shifts.size(); ++i) shifts[i] -= old_logs[i];
  std::vector<double> walsh_averages;
  for (size_t i = 0; i < shifts.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) walsh_averages.push_back((shifts[i] + shifts[j]) / 2);
  }
  return effect_of(std::move(walsh_averages), signed_rank_distribution(shifts.size()));
}

void judge(std::span<Effect> effects, double threshold) {
  std::vector<Effect*> by_p_value;
  for (Effect& effect : effects) by_p_value.push_back(&effect);
  std::ranges::sort(by_p_value,
                    [](const Effect* a, const Effect* b) { return a->p_value < b->p_value; });
  double corrected = 0;
  size_t remaining = effects.size();
  for (Effect* effect : by_p_value) {
    corrected = std::clamp(effect->p_value * static_cast<double>(remaining--), corrected, 1.0);
    effect->p_value = corrected;
    effect->verdict = verdict_of(*effect, threshold);
  }
}

}  // namespace assay
