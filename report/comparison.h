// The regression gate: what changed between two runs.
#pragma once

#include <optional>
#include <string>

#include "framework/results/results.h"
#include "framework/support/statistics.h"
#include "report/findings.h"

namespace assay {

// The smallest changes that count, as shares.
struct Thresholds {
  double time = default_threshold;
  double instructions = 0.005;  // counts have no noise to allow for
};

// Either result may be null, where its run lacks it.
std::optional<Finding> correctness_finding(const Result* before, const Result* after);
// `figures` reads "1.2 ms -> 1.5 ms".
Finding speed_finding(const Effect& effect, const Result& result, std::string figures);
void sort_findings(Comparison& comparison);

// The findings point into both runs.
Comparison compare_runs(const Results& before, const Results& after, Thresholds thresholds);

}  // namespace assay
