#include "validation/replay_shrinker.h"

#include <fmt/ranges.h>

#include "datasets/fills.h"
#include "validation/trials.h"

namespace assay {

Task ReplayShrinker::task_on(const Case& test_case) const {
  Task task = task_;
  task.test_case = &test_case;
  return task;
}

std::string ReplayShrinker::key_of(const Case& test_case, const History& history) const {
  return fmt::format("{}\n{}\n{}", complete_line(test_case), fmt::join(task_.tuning, ","),
                     fmt::join(history_lines(history, task_), "\n"));
}

bool ReplayShrinker::surely_fails(const Case& test_case, const History& history) {
  const auto [known, is_new] = memory_.in_fresh_worker.try_emplace(key_of(test_case, history));
  if (!is_new) return known->second;
  Trials trials(task_on(test_case));
  TryCount count;
  trials.count_up_to(1, history, count);
  if (count.always_failed()) trials.count_up_to(sure_tries_, history, count);
  known->second = count.always_failed();
  return known->second;
}

std::optional<Shrunk> ReplayShrinker::shrink_in(CheckingWorker& worker) {
  const auto fails = [&](const Case& candidate) {
    const auto [known, is_new] = memory_.in_used_worker.try_emplace(key_of(candidate, {}));
    if (!is_new) return known->second;
    const Case fitted = fitted_copy(candidate);
    CaseChecker checker(fitted, task_.settings->seed);
    Task task = task_on(candidate);
    const Verdict verdict = worker.check(checker, task);
    require_meaningful(verdict);
    known->second = is_failure(verdict.status);
    return known->second;
  };
  return shrink(*task_.test_case, catalogue_, fails, in_time_);
}

std::optional<Shrunk> ReplayShrinker::shrink_after(const History& history) {
  const auto fails = [&](const Case& candidate) { return surely_fails(candidate, history); };
  return shrink(*task_.test_case, catalogue_, fails, in_time_);
}

History ReplayShrinker::with_smaller_cases(History history) {
  for (size_t place = 0; place < history.size() && in_time_(); ++place) {
    const auto with_case = [&](const Case& candidate) {
      History changed = history;
      changed[place].test_case = std::make_shared<const Case>(candidate);
      return changed;
    };
    const auto fails = [&](const Case& candidate) {
      return surely_fails(*task_.test_case, with_case(candidate));
    };
    const auto shrunk = shrink(*history[place].test_case, catalogue_, fails, in_time_);
    if (shrunk) history = with_case(shrunk->smallest);
  }
  return history;
}

}  // namespace assay
