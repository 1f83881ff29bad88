// Tries of a reproducer, each in a fresh worker, just as its command would make them.
#pragma once

#include <exception>
#include <optional>
#include <string>

#include "validation/case_checker.h"
#include "validation/checking_worker.h"

namespace assay {

// The run was interrupted or the backend is lost, so a try would show nothing.
struct TrialsStopped : std::exception {};
// Throws that, if it is why the check has this verdict.
void require_meaningful(const Verdict& verdict);

// How the tries of one reproducer went.
struct TryCount {
  int tries = 0;
  int failures = 0;
  double seconds = 0;
  std::string message = {};  // of the last failure
  bool messages_differ = false;

  bool always_failed() const { return failures == tries; }
};

// Of one task. The calls throw TrialsStopped.
class Trials {
 public:
  // The task's case must outlive this.
  explicit Trials(const Task& task);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  const Task& task() const { return task_; }

  bool fails_after(const History& history);
  // Adds tries until there are `wanted` in all, unless they are slow.
  void count_up_to(int wanted, const History& history, TryCount& count);
  // Checks the task over and over in one worker. Gives how many checks passed before one failed.
  std::optional<int64_t> passes_before_failure(int64_t most);

 private:
  Verdict check_in(CheckingWorker& worker);
  std::optional<std::string> failure_after(const History& history);

  Task task_;
  Case fitted_;
  CaseChecker checker_;
};

}  // namespace assay
