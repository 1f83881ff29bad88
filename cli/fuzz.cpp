#include <fmt/core.h>

#include "cli/options.h"
#include "cli/run_frame.h"
#include "framework/results/evidence.h"
#include "framework/support/interrupts.h"
#include "report/escape.h"
#include "report/validation_summary.h"
#include "validation/fuzzing/fuzz_run.h"
#include "validation/tailoring/tailored_cases.h"

namespace assay {
namespace {

struct FuzzOptions : CheckOptions {
  FuzzLimits limits;
};

void print_sentence(const std::string& sentence) {
  if (!sentence.empty()) fmt::print("{}\n", one_line(sentence));
}

int fuzz(FuzzOptions& options, Program& program) {
  Selection& selection = options.selection;
  const Catalogue& catalogue = program.registry.catalogue();
  check_case_count(options.limits.cases);
  RunLog& log = begin_run(selection, options.files, program);
  Validator validator(catalogue, options.explain, selection.settings.max_memory, log);
  KeptCases kept(options.files.kept_cases, catalogue);
  if (!options.files.kept_cases.empty()) outlive_console();
  selection.backends.traces_blocks = true;
  const Backends backends = select_backends(selection, catalogue);
  // A few are enough to start inside what a kernel accepts.
  constexpr double share_of_tailored = 0.05;
  const Tailoring tailoring =
      tailoring_for(selection, backends.found, catalogue, options.jobs, share_of_tailored);
  CaseList starts = select_cases(selection.cases, program.registry, Fills::unset, tailoring);
  begin_on(backends, selection, /*cases=*/{}, log);

  const TuningCache tunings;
  const PlanRequest request{selection.settings, backends.found, tunings, Coverage::its_dtypes};
  const Plan plan = make_plan(std::move(starts), request);
  log.expect({});
  const FuzzRequest fuzzing{plan, request, catalogue, options.limits, options.jobs};
  const Guidance guidance = run_fuzzing(fuzzing, validator, kept, log);
  ConclusionRequest conclusion = conclusion_for(selection, plan, request);
  conclusion.looks_for_idle_kernels = false;
  if (!nothing_ran(log.run())) conclusion.elsewhere.emplace_back(plan.storage);
  suggest_contracts(validator, options.jobs, log);
  conclude_run(plan.cases, conclusion, log);

  log.clear_progress();
  print_validation_summary(log.results());
  for (const std::string& sentence : guidance.sentences(backends.found)) print_sentence(sentence);
  print_sentence(kept.summary());
  log.finish();
  kept.require_whole();
  return log.exit_status();
}

}  // namespace

void define_fuzz(CLI::App& command, Program& program) {
  FuzzOptions& options = run_with(command, program, fuzz);
  add_check_options(command, program, options);
  command.add_option("--time", options.limits.seconds, "Seconds to fuzz for")
      ->transform(positive_number())
      ->capture_default_str();
  command.add_option("--count", options.limits.cases, "Stop after this many cases")
      ->transform(positive_whole_number());
  command.add_option("--keep", options.files.kept_cases,
                     "Add failing cases, and those that reach new code, to this .cases file");
}

}  // namespace assay
