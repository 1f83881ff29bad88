#pragma once

#include "datasets/cases_file.h"
#include "framework/results/result_sink.h"
#include "validation/fuzzing/guidance.h"
#include "validation/fuzzing/kept_cases.h"
#include "validation/validator.h"

namespace assay {

struct FuzzLimits {
  double seconds = 60;
  uint64_t cases = max_cases;
};

struct FuzzRequest {
  const Plan& starts;
  const PlanRequest& plan;
  const Catalogue& catalogue;
  FuzzLimits limits;
  int jobs;
};

// Validates new cases until a limit is reached. They are made from the starting points, and from
// cases that took new paths through the kernels.
Guidance run_fuzzing(const FuzzRequest& request, Validator& validator, KeptCases& kept,
                     ResultSink& sink);

}  // namespace assay
