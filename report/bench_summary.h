#pragma once

#include <vector>

#include "framework/results/results.h"

namespace assay {

// The table of timings with its notes, the cases that were left out, and a model's totals. Those
// are partial unless the run is whole: not filtered, sharded or cut short.
void print_bench_summary(const std::vector<Result>& results, bool is_whole_run);

}  // namespace assay
