// Shrinks the cases of a reproducer, so that it still fails in a fresh worker.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "validation/checking_worker.h"
#include "validation/shrink.h"

namespace assay {

// Whether a kernel fails, by the case, the tuning and the history.
struct ShrinkMemory {
  std::map<std::string, bool> in_used_worker;
  std::map<std::string, bool> in_fresh_worker;
};

// The calls throw TrialsStopped.
class ReplayShrinker {
 public:
  ReplayShrinker(const Task& task, const Catalogue& catalogue, ShrinkMemory& memory, int sure_tries,
                 std::function<bool()> in_time)
      : task_(task),
        catalogue_(catalogue),
        memory_(memory),
        sure_tries_(sure_tries),
        in_time_(std::move(in_time)) {}

  // Quick, but what earlier tries left behind can mislead it.
  std::optional<Shrunk> shrink_in(CheckingWorker& worker);
  // With a fresh worker for each try.
  std::optional<Shrunk> shrink_after(const History& history);
  // The task's own case still fails after it.
  History with_smaller_cases(History history);

  bool surely_fails(const Case& test_case, const History& history);

 private:
  Task task_on(const Case& test_case) const;
  std::string key_of(const Case& test_case, const History& history) const;

  const Task& task_;
  const Catalogue& catalogue_;
  ShrinkMemory& memory_;
  const int sure_tries_;
  const std::function<bool()> in_time_;
};

}  // namespace assay
