// How a run differs from its baseline. benchmark/comparison.h finds this out; reports show it.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

// In the order of their importance. The first three are regressions.
enum class FindingKind : uint8_t {
  new_failure,
  lost_coverage,
  slower,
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
  size_t matched = 0;  // results that both runs have
  size_t refused = 0;  // pairs of times of which one was emulated

  size_t count(FindingKind kind) const;
  bool regressed() const { return !findings.empty() && is_regression(findings.front().kind); }
  // "1 new failure, 2 slower, 40 same"
  std::string text() const;
};

}  // namespace assay
