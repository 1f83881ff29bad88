// Summaries of timings, and whether two sets of them differ.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace assay {

inline constexpr double default_threshold = 0.05;
// The chance, over a whole set of comparisons, of calling any unchanged timing changed.
inline constexpr double significance = 0.05;

struct Interval {
  double low = 0;
  double high = 0;
};

// 0 for no samples.
double median(std::span<const double> samples);
// The median absolute deviation, scaled to match a standard deviation, as a share of the median.
double spread(std::span<const double> samples);
// 95%, from order statistics. It is unbounded below 6 samples.
Interval median_interval(std::span<const double> samples);

enum class Change : uint8_t { same, faster, slower, inconclusive };

std::string_view name_of(Change verdict);

struct Effect {
  double ratio = 1;            // new over old, as Hodges and Lehmann estimate it: 1.1 is 10% slower
  Interval interval = {1, 1};  // 95%; from 0 to infinity if the samples are too few
  double p_value = 1;          // two-sided, of the rank test against no change
  Change verdict = Change::inconclusive;  // set by judge
};

// For samples from separate runs, by the Mann-Whitney test. Samples are positive.
Effect independent_effect(std::span<const double> before, std::span<const double> after);
// For interleaved runs, where before[i] and after[i] were taken side by side and so share the
// machine's noise, by Wilcoxon's signed-rank test.
Effect paired_effect(std::span<const double> before, std::span<const double> after);

// Corrects the p-values for their number (Holm), then sets each verdict:
//   slower, faster  significant, and the ratio is beyond 1 ± threshold
//   same            the whole interval is within 1 ± threshold
//   inconclusive    neither
void judge(std::span<Effect> effects, double threshold);

}  // namespace assay
