#include "validation/fuzz_run.h"

#include <algorithm>

#include "framework/support/stopwatch.h"
#include "validation/fuzzer.h"
#include "validation/run_ahead.h"

namespace assay {

void run_fuzzing(CaseList starts, const PlanRequest& request, const Catalogue& catalogue,
                 FuzzLimits limits, Validator& validator, int jobs, ResultSink& sink) {
  const Plan starting_plan = make_plan(std::move(starts), request);
  std::vector<const Case*> starting_points;
  for (const PlannedCase& planned : starting_plan.cases) {
    starting_points.push_back(planned.test_case);
  }
  if (starting_points.empty()) return;

  const Fuzzer fuzzer(starting_points, catalogue, request.settings.seed);
  const Stopwatch stopwatch;
  RunAhead run_ahead(jobs, [&](size_t number, Workers& workers) -> std::optional<ValidatedCase> {
    const bool out_of_time = number > 0 && stopwatch.seconds() > limits.seconds;
    if (out_of_time || number >= limits.cases) return std::nullopt;
    const Plan plan = make_plan({.cases = {fuzzer.draw(number)}}, request);
    if (plan.cases.empty()) return ValidatedCase();
    return validator.validate(plan.cases.front(), request.settings, workers);
  });
  for (size_t number = 0; auto validated = run_ahead.collect(number); ++number) {
    for (CaseResults& group : validated->groups) {
      for (Result& result : group.results) sink.add(result);
    }
    sink.advance(std::min(1.0, stopwatch.seconds() / limits.seconds));
  }
}

}  // namespace assay
