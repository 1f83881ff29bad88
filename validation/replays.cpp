#include "validation/replays.h"

namespace assay {
namespace {

Replay parsed(const SpeltReplay& spelt, const Task& task, const Catalogue& catalogue) {
  return {parse_history(spelt.history, task, catalogue), spelt.attempts};
}

}  // namespace

void Replays::add(const Task& task, const SpeltReplay& spelt, const Catalogue& catalogue) {
  by_task_[{task.test_case, &task.kernel_info()}] = parsed(spelt, task, catalogue);
}

void Replays::add_to_every_task(const Plan& plan, const SpeltReplay& spelt,
                                const Catalogue& catalogue) {
  if (spelt.is_plain()) return;
  for (const PlannedCase& planned : plan.cases) {
    for (const TaskGroup& group : planned.groups) {
      for (const Task& task : group.tasks) {
        const auto [entry, is_new] = by_kernel_.try_emplace(&task.kernel_info());
        if (is_new) entry->second = parsed(spelt, task, catalogue);
      }
    }
  }
}

const Replay& Replays::of(const Task& task) const {
  static const Replay plain;
  const auto of_task = by_task_.find({task.test_case, &task.kernel_info()});
  if (of_task != by_task_.end()) return of_task->second;
  const auto of_kernel = by_kernel_.find(&task.kernel_info());
  if (of_kernel != by_kernel_.end()) return of_kernel->second;
  return plain;
}

}  // namespace assay
