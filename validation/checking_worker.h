#pragma once

#include <optional>
#include <span>

#include "framework/backend/worker_client.h"
#include "validation/history.h"
#include "validation/verdict.h"

namespace assay {

class CaseChecker;

// Checks tasks in a worker, and remembers all that its present process has been given.
class CheckingWorker {
 public:
  explicit CheckingWorker(const Backend& backend) : client_(backend) {}

  WorkerClient& client() { return client_; }

  // `checker` is for the task's case. The defaults are what all get who have not tuned, so they are
  // checked in any case. Leaves the task with the tuning that the verdict is about.
  Verdict check(CaseChecker& checker, Task& task);
  // Starts a fresh process and runs the history in it, with the task's settings. Wrong values do
  // not count there. Gives the verdict on a step that the process did not survive.
  std::optional<Verdict> restart_with(const History& history, const Task& task);

  // What the process had been given before the last check, even if that one ended it.
  std::span<const Step> before_last_check() const;

 private:
  Verdict check_with_defaults(CaseChecker& checker, Task& task);
  void forget_ended_process();

  WorkerClient client_;
  History journal_;
};

}  // namespace assay
