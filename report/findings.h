// How a run differs from its baseline. comparison.h finds this out; reports show it.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// In the order of their importance. The first five are regressions.
enum class FindingKind : uint8_t {
  new_failure,
  worse_failure,
  lost_coverage,
  looser_contract,
  slower,
  new_allowance,
  error_growth,
  fixed,
  faster,
  inconclusive,
  same,
};

std::string_view name_of(FindingKind kind);
constexpr bool is_regression(FindingKind kind) { return kind <= FindingKind::slower; }

struct Finding {
  FindingKind kind = FindingKind::same;
  const Result* result = nullptr;  // the new one if there is one; it lives in the compared runs
  std::string detail = {};         // "1.2 ms -> 1.5 ms", or why coverage was lost
  // Of a time or an instruction count: new over old, and its 95% interval. Otherwise 0.
  double ratio = 0;
  double low = 0;
  double high = 0;
};

// "+25.0% (+21.3% to +27.9%)", or nothing for a change without a ratio.
std::string effect_text(const Finding& finding);

struct Comparison {
  std::vector<Finding> findings;  // by kind, the largest first
  std::vector<std::string> warnings;
  std::vector<std::string> gaps;  // in the new run

  // Counts of pairs, each of an old result and a new one.
  size_t matched = 0;
  size_t unchecked = 0;        // the new one is vacuous or unsupported
  size_t judged_speeds = 0;    // measurements that would have shown a slowdown
  size_t refused = 0;          // times, of which one was emulated
  size_t undersampled = 0;     // times, with too few samples to show any change
  size_t unlike_measures = 0;  // a time and a count

  size_t count(FindingKind kind) const;
  bool regressed() const { return !findings.empty() && is_regression(findings.front().kind); }
  // Why the lack of a regression proves nothing. Empty if there is one, or if the gate may pass.
  std::string why_not_judged() const;
  // "1 new failure, 2 slower, 40 same"
  std::string text() const;
};

}  // namespace assay
