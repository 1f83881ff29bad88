#include "cli/options.h"
#include "framework/support/text.h"
#include "report/validation_summary.h"
#include "validation/fixture.h"
#include "validation/rerun.h"
#include "validation/task_result.h"

namespace assay {
namespace {

struct ValidateOptions : CheckOptions {
  std::string rerun_failed;
};

RunContext begin_validation(Selection& selection, const Program& program) {
  RunContext context = begin_run(selection, program);
  if (context.shard_count == 0) {
    const Shard shard = googletest_shard();
    context.shard = shard.index;
    context.shard_count = shard.count;
  }
  return context;
}

// `sink` is the log, or leads to it.
int run_plan(const Plan& plan, Validator& validator, int jobs, const Program& program,
             ResultSink& sink, RunLog& log) {
  const bool tests_ran = run_tests(plan, validator, jobs, program.passthrough, sink);
  if (!tests_ran) return exit_ok;
  add_unmapped(plan, sink);
  log.clear_progress();
  print_validation_summary(log.results());
  log.finish();
  return log.exit_status();
}

int rerun_failed(ValidateOptions& options, const Program& program) {
  Selection& selection = options.selection;
  if (selection.cases.names_cases() || !selection.cases.suites.empty()) {
    refuse("--rerun-failed takes its cases from the results, so name no others");
  }
  const Rerun rerun(options.rerun_failed);
  if (rerun.empty()) {
    fmt::print("Nothing failed in {}\n", options.rerun_failed);
    return exit_ok;
  }
  if (selection.backends.cpus.empty()) selection.backends.cpus = rerun.cores();

  const Catalogue& catalogue = program.registry.catalogue();
  RunLog log(options.files, begin_validation(selection, program));
  Validator validator(catalogue, options.explain);
  const Backends backends = select_backends(selection, catalogue);
  log.start(backends);
  const Plan plan =
      rerun.plan(selection, program.registry, {selection.settings, backends.found, TuningCache()});
  RerunSink news(rerun, log);
  return run_plan(plan, validator, options.jobs, program, news, log);
}

int validate(ValidateOptions& options, const Program& program) {
  if (!options.rerun_failed.empty()) return rerun_failed(options, program);
  Selection& selection = options.selection;
  const auto is_nightly = [](const std::string& suite) { return lower_case(suite) == "nightly"; };
  if (std::ranges::any_of(selection.cases.suites, is_nightly)) {
    selection.backends.default_cpus = nightly_cores();
  }

  const Catalogue& catalogue = program.registry.catalogue();
  RunLog log(options.files, begin_validation(selection, program));
  Validator validator(catalogue, options.explain);
  const Backends backends = select_backends(selection, catalogue);
  CaseList cases =
      select_cases(cases_to_read(selection, backends, catalogue), program.registry, Fills::every);
  log.start(backends);
  const Backends unsanitized = select_unsanitized(selection, catalogue);
  const Plan plan = make_plan(std::move(cases), {.settings = selection.settings,
                                                 .backends = backends.found,
                                                 .tunings = TuningCache(),
                                                 .coverage = selection.coverage(),
                                                 .checks_goldens = selection.includes_reference(),
                                                 .unsanitized = unsanitized.found});
  for (const auto& [sanitizer, count] : plan.too_large_for) {
    fmt::print("{} large cases run on the device, not under {}\n", count, sanitizer->name);
  }
  return run_plan(plan, validator, options.jobs, program, log, log);
}

}  // namespace

void define_validate(CLI::App& command, Program& program) {
  ValidateOptions& options = run_with(command, program, validate);
  add_check_options(command, program, options);
  command.add_option("--rerun-failed", options.rerun_failed,
                     "Run only what failed in this results file");
}

}  // namespace assay
