#include "validation/trials.h"

#include "datasets/fills.h"
#include "framework/support/stopwatch.h"

namespace assay {

void require_meaningful(const Verdict& verdict) {
  if (verdict.backend_lost || interrupted()) throw TrialsStopped();
}

Trials::Trials(const Task& task)
    : task_(task), fitted_(fitted_copy(*task.test_case)), checker_(fitted_, task.settings->seed) {}

Verdict Trials::check_in(CheckingWorker& worker) {
  Task task = task_;
  Verdict verdict = worker.check(checker_, task);
  require_meaningful(verdict);
  return verdict;
}

std::optional<std::string> Trials::failure_after(const History& history) {
  CheckingWorker worker(*task_.backend);
  // A history that ends the worker has a failure of its own, which is not the one looked for.
  if (const std::optional<Verdict> ended = worker.restart_with(history, task_)) {
    require_meaningful(*ended);
    return std::nullopt;
  }
  const Verdict verdict = check_in(worker);
  if (!is_failure(verdict.status)) return std::nullopt;
  return verdict.message;
}

bool Trials::fails_after(const History& history) { return failure_after(history).has_value(); }

void Trials::count_up_to(int wanted, const History& history, TryCount& count) {
  constexpr double most_seconds = 2;
  while (count.tries < wanted && count.seconds < most_seconds) {
    const Stopwatch stopwatch;
    const std::optional<std::string> message = failure_after(history);
    count.seconds += stopwatch.seconds();
    ++count.tries;
    if (!message) continue;
    if (count.failures++ > 0 && *message != count.message) count.messages_differ = true;
    count.message = *message;
  }
}

std::optional<int64_t> Trials::passes_before_failure(int64_t most) {
  constexpr double most_seconds = 10;
  const Stopwatch stopwatch;
  CheckingWorker worker(*task_.backend);
  for (int64_t passes = 0; passes <= most && stopwatch.seconds() < most_seconds; ++passes) {
    if (is_failure(check_in(worker).status)) return passes;
  }
  return std::nullopt;
}

}  // namespace assay
