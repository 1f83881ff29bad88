// The regression gate: what changed between two runs.
#pragma once

#include "framework/results/results.h"
#include "framework/support/statistics.h"
#include "report/findings.h"

namespace assay {

// The smallest changes that count, as shares.
struct Thresholds {
  double time = default_threshold;
  double instructions = 0.005;  // counts have no noise to allow for
};

FindingKind kind_of(Change verdict);
void sort_findings(Comparison& comparison);

// The findings point into both runs.
Comparison compare_runs(const Results& before, const Results& after, Thresholds thresholds);

}  // namespace assay
