// What a worker ran before a case, which a kernel with stale state can feel.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "validation/task.h"

namespace assay {

// One kernel of the backend, checked on one case.
struct Step {
  std::shared_ptr<const Case> test_case;  // its outputs are not yet fitted
  size_t kernel = 0;                      // its index in Backend::kernels
  Tuning tuning = {};
  int64_t times = 1;
  bool was_accepted = true;
};

using History = std::vector<Step>;

// How a case must be run for its failure to show.
struct Replay {
  History history = {};
  int attempts = 1;  // each in a fresh worker, up to the first that fails

  bool is_plain() const { return history.empty() && attempts == 1; }
};

Step step_of(const Task& task);

// A line for each step, as --after takes it: "[KERNEL[ TUNING]: ]LINE". The kernel is named where
// it is not the task's, or is tuned.
std::vector<std::string> history_lines(const History& history, const Task& task);
// Throws InputError.
History parse_history(std::span<const std::string> lines, const Task& task,
                      const Catalogue& catalogue);

}  // namespace assay
