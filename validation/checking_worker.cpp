#include "validation/checking_worker.h"

#include "datasets/fills.h"
#include "framework/support/text.h"
#include "validation/case_checker.h"

namespace assay {

Verdict CheckingWorker::check_with_defaults(CaseChecker& checker, Task& task) {
  if (task.tuning.empty() || task.tuning == default_tuning(task.kernel_info())) {
    return checker.check(client_, task);
  }
  Verdict of_defaults = checker.check(client_, task.with_tuning({}));
  if (!is_failure(of_defaults.status)) {
    Verdict tuned = checker.check(client_, task);
    if (tuned.status != Status::unsupported) return tuned;
  }
  task.tuning.clear();
  return of_defaults;
}

void CheckingWorker::forget_ended_process() {
  if (client_.jobs_in_worker() == 0) journal_.clear();
}

Verdict CheckingWorker::check(CaseChecker& checker, Task& task) {
  forget_ended_process();
  Step& step = journal_.emplace_back(step_of(task));
  Verdict verdict = check_with_defaults(checker, task);
  step.was_accepted = verdict.status != Status::unsupported;
  return verdict;
}

std::optional<Verdict> CheckingWorker::restart_with(const History& history, const Task& task) {
  client_.replace_worker();
  for (const Step& step : history) {
    forget_ended_process();
    journal_.push_back(step);
    const Case fitted = fitted_copy(*step.test_case);
    CaseChecker checker(fitted, task.settings->seed);
    for (int64_t time = 0; time < step.times && !interrupted(); ++time) {
      Task earlier{step.test_case.get(), task.backend, step.kernel, step.tuning, task.settings};
      const Verdict verdict = check_with_defaults(checker, earlier);
      if (verdict.backend_lost) return verdict;
      const bool has_ended = is_failure(verdict.status) && client_.jobs_in_worker() == 0;
      if (!has_ended) continue;
      return Verdict{verdict.status, fmt::format("in the earlier case '{}': {}",
                                                 canonical_line(fitted), verdict.message)};
    }
  }
  return std::nullopt;
}

std::span<const Step> CheckingWorker::before_last_check() const {
  if (journal_.empty()) return {};
  return std::span(journal_).first(journal_.size() - 1);
}

}  // namespace assay
