// The run of `assay tune`.
#pragma once

#include "benchmark/stopping_rule.h"
#include "report/run_log.h"
#include "validation/plan.h"

namespace assay {

// Searches for `seconds` on each task whose kernel has tunables, one case standing for its class of
// shapes. Prints each outcome, and stores the winners. Throws InputError if there is no such task.
void run_tuning(const Plan& plan, const SamplingOptions& sampling, double seconds,
                TuningCache& cache, RunLog& log);

}  // namespace assay
