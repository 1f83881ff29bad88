#pragma once

#include "datasets/cases_file.h"
#include "framework/results/result_sink.h"
#include "validation/validator.h"

namespace assay {

struct FuzzLimits {
  double seconds = 60;
  uint64_t cases = max_cases;
};

// Validates new cases, drawn near those of a plan, until a limit is reached.
void run_fuzzing(const Plan& starting_plan, const PlanRequest& request, const Catalogue& catalogue,
                 FuzzLimits limits, Validator& validator, int jobs, ResultSink& sink);

}  // namespace assay
