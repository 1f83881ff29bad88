// Finds out what it takes for a failure to show again in a fresh worker.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "validation/trials.h"

namespace assay {

struct Reproduction {
  Replay replay = {};
  TryCount count = {};          // of single attempts
  bool history_is_new = false;  // no earlier failure of the kernel was explained by it

  bool is_intermittent() const { return !count.always_failed(); }
};

// What the reproductions of one kernel's failures have shown so far.
struct KernelHabits {
  std::vector<History> histories;  // the latest first
  bool is_intermittent = false;
  int attempts = 1;  // the most that a failure has needed

  void learn(const Reproduction& found);
  // For a failure that there is no time to try.
  Replay best_guess() const;
};

struct Failure {
  Task task;
  std::string message;
  std::span<const Step> earlier;  // in its worker
};

// A failure counts as sure to come back after `sure_tries` in a row. Throws TrialsStopped.
Reproduction reproduce(const Failure& failure, int sure_tries, const KernelHabits& habits);

}  // namespace assay
