#include "benchmark/accuracy/accuracy_run.h"
#include "benchmark/timed_selection.h"
#include "cli/options.h"
#include "cli/run_frame.h"
#include "framework/support/text.h"
#include "report/accuracy_text.h"

namespace assay {
namespace {

struct AccuracyCommand : TimingOptions {
  AccuracyOptions accuracy{.jobs = static_cast<int>(most_threads())};
};

int accuracy(AccuracyCommand& options, Program& program) {
  Selection& selection = options.selection;
  RunLog& log = begin_run(selection, options.files, program);
  log.context().threads = selection.settings.threads;
  const Backends backends = select_timed_backends(selection, program.registry.catalogue());
  CaseList cases = accuracy_cases(selection, backends.found, program.registry);
  begin_on(backends, selection, cases.cases, log);

  const TuningCache tunings;
  const Plan plan = make_plan(std::move(cases),
                              {selection.settings, backends.found, tunings, Coverage::its_dtypes});
  const std::vector<std::vector<Task>> kernels = tasks_by_kernel(plan, selection);
  if (kernels.empty()) refuse("nothing to measure: no selected kernel takes such a case");
  size_t task_count = 0;
  for (const std::vector<Task>& tasks : kernels) task_count += tasks.size();

  // The files start here. They list no cases as missing, since no rerun could measure them.
  log.expect({});
  AccuracyRun run(options.accuracy, task_count, log);
  for (const std::vector<Task>& tasks : kernels) {
    std::vector<Result> results = run.measure_kernel(tasks);
    for (Result& result : results) log.keep_and_add(result);
    log.clear_progress();
    print_accuracy(results);
  }
  log.finish();
  return log.exit_status();
}

}  // namespace

void define_accuracy(CLI::App& command, Program& program) {
  AccuracyCommand& options = run_with(command, program, accuracy);
  add_timing_options(command, program, options);
  // It chooses its own inputs and shapes, and times each kernel in one way.
  for (const char* name :
       {"INPUT", "--suite", "--filter", "--shard", "--generate", "--dim", "--as", "--max-memory",
        "--require-supported", "--repetitions", "--emulated-limit", "--cold"}) {
    command.remove_option(command.get_option(name));
  }
  command.get_option("--case")->description(
      "A case line, for its op, dtypes and parameters; may be repeated");
  command.get_option("--seed")->description("The seed of the sampled f32 inputs");
  command.add_flag("--exhaustive", options.accuracy.exhaustive,
                   "Run all 2^32 inputs of f32, and not a sample");
  command.add_option("--jobs", options.accuracy.jobs, "Workers that share each sweep")
      ->transform(positive_whole_number())
      ->capture_default_str();
}

}  // namespace assay
