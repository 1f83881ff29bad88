#pragma once

#include <vector>

#include "framework/results/results.h"

namespace assay {

// The table of timings with its notes, the cases that were left out, and a model's totals.
void print_bench_summary(const std::vector<Result>& results);

}  // namespace assay
