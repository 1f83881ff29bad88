#include "benchmark/baseline.h"

#include <algorithm>

#include "framework/support/text.h"

namespace assay {
namespace {

bool run_alike(const Backend& one, const Backend& other) {
  return one.machine.architecture == other.machine.architecture &&
         one.machine.core == other.machine.core;
}

// Kernels of two builds pair up by name, or whatever their names if each build has only one.
std::vector<TaskPair> pair_tasks(std::span<const Task> tasks, std::span<const Task> baselines) {
  if (tasks.size() == 1 && baselines.size() == 1) return {{&tasks[0], &baselines[0]}};
  std::vector<TaskPair> pairs;
  for (const Task& task : tasks) pairs.push_back({.task = &task});
  for (const Task& baseline : baselines) {
    const auto namesake = std::ranges::find_if(tasks, [&](const Task& task) {
      return task.kernel_info().name == baseline.kernel_info().name;
    });
    if (namesake == tasks.end()) {
      pairs.push_back({.baseline = &baseline});
    } else {
      pairs[namesake - tasks.begin()].baseline = &baseline;
    }
  }
  return pairs;
}

const TaskGroup* group_on(const PlannedCase& planned, const Backend& backend) {
  const auto found = std::ranges::find(planned.groups, &backend, &TaskGroup::backend);
  return found == planned.groups.end() ? nullptr : &*found;
}

std::span<const Task> tasks_of(const TaskGroup* group) {
  if (group == nullptr) return {};
  return group->tasks;
}

}  // namespace

void add_baselines(const std::string& plugin, BackendOptions options, const Catalogue& catalogue,
                   std::vector<Backend>& backends) {
  if (backends.empty() || backends.front().plugin != backends.back().plugin) {
    refuse("--against compares two builds, so name the new one with one --plugin or --backend");
  }
  options.names.clear();
  options.plugins = {plugin};
  std::vector<Backend> baselines = find_backends(options, catalogue).found;
  if (!std::ranges::equal(backends, baselines, run_alike)) {
    refuse("--against: {} and {} do not run on the same machine", plugin, backends[0].plugin);
  }
  std::ranges::move(baselines, std::back_inserter(backends));
}

std::vector<PairedGroup> pair_with_baselines(const Plan& plan, std::span<const Backend> backends) {
  const size_t count = backends.size() / 2;
  std::vector<PairedGroup> paired;
  for (const PlannedCase& planned : plan.cases) {
    for (size_t i = 0; i < count; ++i) {
      const TaskGroup* const group = group_on(planned, backends[i]);
      const TaskGroup* const baseline = group_on(planned, backends[count + i]);
      if (group == nullptr && baseline == nullptr) continue;
      paired.push_back({.group = {planned.test_case, &backends[i], plan.settings},
                        .pairs = pair_tasks(tasks_of(group), tasks_of(baseline))});
    }
  }
  return paired;
}

std::vector<PairedGroup> without_baselines(const Plan& plan) {
  std::vector<PairedGroup> paired;
  for (const PlannedCase& planned : plan.cases) {
    for (const TaskGroup& group : planned.groups) {
      paired.push_back({.group = {group.test_case, group.backend, group.settings},
                        .pairs = pair_tasks(group.tasks, {})});
    }
  }
  return paired;
}

}  // namespace assay
