#include "validation/fuzz_run.h"

#include <algorithm>

#include "framework/support/stopwatch.h"
#include "validation/fuzzer.h"
#include "validation/run_ahead.h"

namespace assay {

void run_fuzzing(const Plan& starting_plan, const PlanRequest& request, const Catalogue& catalogue,
                 FuzzLimits limits, Validator& validator, int jobs, ResultSink& sink) {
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
    const Case drawn = fuzzer.draw(number);
    const PlannedCase planned = plan_case(drawn, request);
    if (planned.is_empty()) return ValidatedCase();
    return validator.validate(planned, request.settings, workers);
  });
  for (size_t number = 0; auto validated = run_ahead.collect(number); ++number) {
    for (Checked& group : validated->groups) group.hand_to(sink);
    sink.advance(std::min(1.0, stopwatch.seconds() / limits.seconds));
  }
}

}  // namespace assay
