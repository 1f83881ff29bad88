#include "benchmark/timed_selection.h"
#include "benchmark/tune_run.h"
#include "cli/options.h"
#include "cli/run_frame.h"
#include "framework/support/text.h"
#include "validation/task_result.h"

namespace assay {
namespace {

struct TuneOptions : TimingOptions {
  double seconds = 30;
};

int tune(TuneOptions& options, Program& program) {
  Selection& selection = options.selection;
  if (selection.settings.tuning) refuse("tune searches for a tuning, and takes no --tuning");
  RunLog& log = begin_run(selection, options.files, program);
  TuningCache cache;
  cache.file().require_writable();
  check_instrument(selection.backends);
  const Backends backends = select_backends(selection, program.registry.catalogue());
  for (const Backend& backend : backends.found) {
    if (backend.is_emulated() && !backend.machine.counts_instructions) {
      refuse("{} is emulated, and an emulated time cannot rank tunings", backend.name);
    }
  }
  CaseList cases = select_timed_cases(selection, program.registry, backends.found);
  begin_on(backends, selection, /*cases=*/{}, log);

  const PlanRequest request{selection.settings, backends.found, cache, Coverage::its_dtypes,
                            Goldens::reported_if_wrong};
  const Plan plan = make_plan(std::move(cases), request);
  log.expect({});
  add_wrong_goldens(plan, log);
  run_tuning(plan, options.sampling, options.seconds, cache, log);
  ConclusionRequest conclusion = conclusion_for(selection, plan, request);
  conclusion.looks_for_idle_kernels = false;
  conclude_run(plan.cases, conclusion, log);

  log.clear_progress();
  if (tally(log.results()).passed > 0) fmt::print("The winners are in {}\n", cache.file().path());
  log.finish();
  return log.exit_status();
}

}  // namespace

void define_tune(CLI::App& command, Program& program) {
  TuneOptions& options = run_with(command, program, tune);
  add_timing_options(command, program, options);
  command
      .add_option("--time", options.seconds,
                  "Seconds to search for each kernel and class of shapes")
      ->transform(positive_number())
      ->capture_default_str();
}

}  // namespace assay
