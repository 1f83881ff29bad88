#include "validation/validator.h"

#include "datasets/fills.h"
#include "validation/goldens.h"
#include "validation/task_result.h"

namespace assay {

ValidatedCase Validator::validate(const PlannedCase& planned, const TaskSettings& settings,
                                  Workers& workers) {
  const bool is_enormous = size_class(*planned.test_case) == SizeClass::enormous;
  std::unique_lock turn(enormous_turn_, std::defer_lock);
  if (is_enormous) turn.lock();

  const Case fitted = fitted_copy(*planned.test_case);
  ValidatedCase validated;
  if (planned.checks_goldens) {
    const Verdict verdict = check_goldens(fitted, settings.seed);
    validated.goldens.results.push_back(goldens_result(settings, fitted, verdict));
  }
  CaseChecker checker(fitted, settings.seed);
  for (const TaskGroup& group : planned.groups) {
    WorkerClient& worker = workers.of(*group.backend);
    validated.groups.push_back(check_group(group, fitted, checker, worker));
    if (is_enormous) worker.replace_worker();  // which gives its memory back
  }
  return validated;
}

bool Validator::is_lost(const Backend& backend) {
  const std::lock_guard lock(lost_mutex_);
  return lost_.contains(&backend);
}

CaseResults Validator::check_group(const TaskGroup& group, const Case& fitted, CaseChecker& checker,
                                   WorkerClient& worker) {
  if (is_lost(*group.backend)) return {};
  std::vector<Result> results;
  std::vector<Refusal> refusals;
  for (const Task& planned : group.tasks) {
    Task task = planned;
    Verdict verdict = checker.check(worker, task);
    if (verdict.status == Status::unsupported && !task.tuning.empty()) {
      task.tuning.clear();
      verdict = checker.check(worker, task);
    }
    if (verdict.status == Status::unsupported) {
      refusals.push_back({&planned, std::move(verdict)});
      continue;
    }
    Result& result = results.emplace_back(task_result(task, fitted, verdict));
    if (verdict.backend_lost) {
      result.message += "; the backend's remaining cases were not run";
      const std::lock_guard lock(lost_mutex_);
      lost_.insert(group.backend);
      break;
    }
    if (is_failure(verdict.status)) explainer_.explain(worker, task, fitted, verdict, result);
  }
  if (results.empty()) results.push_back(unsupported_result(group, fitted, refusals));
  return {std::move(results)};
}

}  // namespace assay
