#include "benchmark/tune_run.h"

#include <map>
#include <set>

#include "benchmark/tuner.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "validation/abandoned.h"
#include "validation/reproducer.h"
#include "validation/task_result.h"

namespace assay {
namespace {

std::vector<const Task*> tasks_to_tune(const Plan& plan) {
  std::vector<const Task*> tasks;
  std::set<std::pair<const KernelInfo*, std::string>> classes;
  for (const PlannedCase& planned : plan.cases) {
    for (const TaskGroup& group : planned.groups) {
      for (const Task& task : group.tasks) {
        const KernelInfo& kernel = task.kernel_info();
        if (kernel.tunables.empty()) continue;
        const bool is_new = classes.emplace(&kernel, shape_class(*task.test_case)).second;
        if (is_new) tasks.push_back(&task);
      }
    }
  }
  if (tasks.empty() && plan.in_other_shards.empty()) {
    refuse("nothing ran: no selected kernel has tunables for the selected cases");
  }
  return tasks;
}

std::string cost_text(const Result& result) {
  if (result.median_ns > 0) return duration_text(result.median_ns);
  return count_text(result.instructions) + " instructions";
}

std::string gain_text(const TuneOutcome& outcome) {
  if (outcome.gain) return fmt::format("{:.2f}x as fast as the defaults", *outcome.gain);
  return outcome.defaults.status == Status::pass ? "the defaults" : "where the defaults fail";
}

void print_outcome(const Result& result, const KernelInfo& kernel, const TuneOutcome& outcome) {
  constexpr size_t rejections_shown = 5;
  fmt::print("{}   {}\n", one_line(kernel_label(result)), one_line(result.case_line));
  if (outcome.winner) {
    fmt::print("  {}: {}, {}\n", one_line(tuning_text(result.tuning)), cost_text(result),
               gain_text(outcome));
  } else if (outcome.defaults.vacuous) {
    fmt::print("  not tuned, since its check is vacuous\n");
  }
  fmt::print("  {} tried, {} declined, {} rejected\n", outcome.tried, outcome.declined,
             outcome.rejections.size());
  for (size_t i = 0; i < std::min(outcome.rejections.size(), rejections_shown); ++i) {
    const auto& [tuning, verdict] = outcome.rejections[i];
    const std::string first_line = verdict.message.substr(0, verdict.message.find('\n'));
    fmt::print("  rejected {}: {}: {}\n", one_line(tuning_text(named_tuning(kernel, tuning))),
               name_of(verdict.status), one_line(first_line));
  }
}

Result result_of(const Task& task, const Case& fitted, const TuneOutcome& outcome) {
  Result result =
      measured_result(task, fitted, outcome.winner.value_or(Measurement{outcome.defaults}));
  if (!is_failure(result.status)) return result;
  // A check explains a failure better than a benchmark does.
  TaskSettings checking = *task.settings;
  checking.activity = Activity::checking;
  Task as_check = task.with_tuning({});
  as_check.settings = &checking;
  result.repro = reproducer(as_check, fitted);
  return result;
}

}  // namespace

void run_tuning(const Plan& plan, const SamplingOptions& sampling, double seconds,
                TuningCache& cache, RunLog& log) {
  const std::vector<const Task*> tasks = tasks_to_tune(plan);
  std::map<const Backend*, Tuner> tuners;
  Abandoned abandoned;
  for (size_t i = 0; i < tasks.size(); ++i) {
    const Task& task = *tasks[i];
    const Backend& backend = *task.backend;
    if (const auto cause = abandoned.cause(task)) {
      log.miss(missing_task(task, *cause));
      continue;
    }
    Tuner& tuner = tuners.try_emplace(&backend, backend, sampling, seconds).first->second;
    Workload workload(*task.test_case, task.settings->seed);
    const TuneOutcome outcome = tuner.tune(task, workload);
    if (interrupted()) break;
    if (outcome.defaults.backend_lost) {
      abandoned.lose(backend, outcome.defaults.message);
      log.miss(missing_task(task, outcome.defaults.message));
      continue;
    }

    Result result = result_of(task, workload.fitted(), outcome);
    log.clear_progress();
    if (outcome.winner) {
      cache.store(backend, task.kernel_info(), *task.test_case, outcome.winner->tuning);
    }
    if (result.status != Status::unsupported) print_outcome(result, task.kernel_info(), outcome);
    log.keep_and_add(result);
    abandoned.note(task, result);
    log.advance(static_cast<double>(i + 1) / static_cast<double>(tasks.size()));
  }
}

}  // namespace assay
