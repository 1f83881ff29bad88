// For --against: the tasks of a plan, each beside the same task of an older build.
#pragma once

#include <string>
#include <vector>

#include "validation/selection.h"

namespace assay {

// At least one of the two is there.
struct TaskPair {
  const Task* task = nullptr;
  const Task* baseline = nullptr;

  const Task& either() const { return task != nullptr ? *task : *baseline; }
};

struct PairedGroup {
  TaskGroup group;  // of the new build, without its tasks
  std::vector<TaskPair> pairs = {};
};

// Appends the old build on each core that the new one runs on. Throws InputError.
void add_baselines(const std::string& plugin, BackendOptions options, const Catalogue& catalogue,
                   std::vector<Backend>& backends);

// `backends` are those that add_baselines has extended. The pairs point into the plan.
std::vector<PairedGroup> pair_with_baselines(const Plan& plan, std::span<const Backend> backends);
std::vector<PairedGroup> without_baselines(const Plan& plan);

}  // namespace assay
