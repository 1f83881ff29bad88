#include "benchmark/accuracy/accuracy_run.h"

#include <algorithm>

#include "benchmark/accuracy/diagnosis.h"
#include "benchmark/accuracy/kernel_contract.h"
#include "benchmark/accuracy/pair_grid.h"
#include "benchmark/timing_session.h"
#include "framework/support/parallel.h"
#include "framework/support/text.h"
#include "validation/reproducer.h"
#include "validation/task_result.h"

namespace assay {
namespace {

// "--contract 'my_exp: ulp=8'"
std::string contract_option(const Task& task, const std::string& line) {
  const std::string text = fmt::format("{}: {}", kernel_glob(task.kernel_info().name), line);
  return (text.starts_with('-') ? "--contract=" : "--contract ") + shell_quoted(text);
}

bool has_values_to_take(const Task& task) {
  const Contract contract = contract_of(task.kernel_info());
  for (size_t input = 0; input < task.test_case->signature.inputs.size(); ++input) {
    if (declared_ranks(*task.test_case, input, contract).size() <= 0) return false;
  }
  return true;
}

}  // namespace

AccuracyRun::AccuracyRun(const AccuracyOptions& options, size_t task_count, ResultSink& sink)
    : options_(options),
      task_count_(task_count),
      sink_(sink),
      workers_(std::min<size_t>(options.jobs, most_threads())) {}

Result AccuracyRun::unmeasured_result(const Task& task, const Case& fitted,
                                      const Verdict& verdict) const {
  Result result = task_result(task, fitted, verdict);
  result.accuracy = std::make_shared<Accuracy>(Accuracy{.function = function_text(fitted)});
  if (result.repro.empty()) return result;
  // It has the options of a timing, which are this command's too.
  const size_t command = task.settings->program.size() + 1;
  result.repro.replace(command, result.repro.find(' ', command) - command, "accuracy");
  if (options_.exhaustive) result.repro += " --exhaustive";
  return result;
}

Profile AccuracyRun::profile_of(const Subject& subject) {
  const auto advance = [&](double share) {
    sink_.advance((static_cast<double>(tasks_done_) + share) / static_cast<double>(task_count_));
  };
  if (subject.bulk.signature.inputs.size() == 2) return measure_pairs(subject, workers_, advance);
  Sweep sweep(subject, workers_);
  sweep.measure(options_.exhaustive, advance);
  return diagnose(sweep);
}

void AccuracyRun::measure_task(const Task& task, Findings& findings) {
  if (!has_values_to_take(task)) {
    findings.refusal = "its domain holds no value of the dtype";
    return;
  }
  Case fitted = *task.test_case;
  try {
    WorkerClient& worker = workers_[0].of(*task.backend);
    std::optional<Subject> subject = find_subject(task, worker, findings.refusal);
    if (!subject && !task.tuning.empty()) {
      subject = find_subject(task.with_tuning({}), worker, findings.refusal);
    }
    if (!subject) return;
    fitted = subject->bulk;
    findings.profiles.push_back(profile_of(*subject));
  } catch (const BackendLost& lost) {
    if (!interrupted()) sink_.miss(missing_task(task, lost.what()));
  } catch (const WorkerFault& fault) {
    findings.failures.push_back(unmeasured_result(task, fitted, {fault.status, fault.what()}));
  }
}

// A timing is checked, so it is made under the contract that the kernel was found to keep.
Result AccuracyRun::timed_result(const Subject& subject, const Contract& contract) {
  Backend under_contract = *subject.task.backend;
  under_contract.kernels[subject.task.kernel].contract = contract_line(contract);
  Task task = subject.task;
  task.backend = &under_contract;
  Workload workload(subject.bulk, task.settings->seed);
  const SamplingOptions sampling{.budget_seconds = 0.25};
  const Measurement timing =
      measure_alone({workers_[0].of(*subject.task.backend), task}, workload, sampling);

  task = subject.task;
  task.test_case = &subject.bulk;
  if (timing.has_figures()) return measured_result(task, subject.bulk, timing);
  const std::string cause = timing.passed() ? "its check is vacuous" : timing.verdict.message;
  return task_result(task, subject.bulk, {.note = "not timed: " + cause});
}

std::vector<Result> AccuracyRun::results_of(const Findings& findings) {
  std::vector<Result> results = findings.failures;
  if (findings.profiles.empty()) return results;
  const Contract contract = contract_for(findings.profiles);
  const auto is_faulty = [](const Profile& profile) { return !profile.accuracy.faults.empty(); };
  const bool has_fault =
      !findings.failures.empty() || std::ranges::any_of(findings.profiles, is_faulty);

  for (const Profile& profile : findings.profiles) {
    if (interrupted()) break;
    const Subject& subject = profile.subject;
    Result& result = results.emplace_back(timed_result(subject, contract));
    const auto accuracy = std::make_shared<Accuracy>(profile.accuracy);
    accuracy->timed_elements = subject.bulk.signature.inputs[0].size();
    result.accuracy = accuracy;
    result.error_ratio = profile.error_ratio;
    if (has_fault) {
      result.suggestion = "No contract is given, since it would hide a likely fault.";
    } else if (const std::string line = contract_line(contract); !line.empty()) {
      result.suggested_contract = line;
      result.suggestion = contract_option(subject.task, line);
    }
  }
  return results;
}

std::vector<Result> AccuracyRun::measure_kernel(std::span<const Task> tasks) {
  Findings findings;
  for (const Task& task : tasks) {
    // Each further hang would cost another timeout.
    const bool has_hung =
        !findings.failures.empty() && findings.failures.back().status == Status::timeout;
    if (!has_hung && !interrupted()) measure_task(task, findings);
    ++tasks_done_;
  }
  std::vector<Result> results = results_of(findings);
  if (interrupted()) return {};
  if (!results.empty()) return results;
  std::string message =
      tasks[0].kernel_info().name + " declines every dtype and shape that was tried";
  if (!findings.refusal.empty()) message += ": " + findings.refusal;
  return {unmeasured_result(tasks[0], *tasks[0].test_case, {Status::unsupported, message})};
}

}  // namespace assay
