#include "validation/explainer.h"

#include <filesystem>

#include "datasets/fills.h"
#include "framework/support/files.h"
#include "framework/support/interrupts.h"
#include "framework/support/stopwatch.h"
#include "validation/case_checker.h"
#include "validation/dump.h"
#include "validation/reproducer.h"
#include "validation/shrink.h"

namespace assay {

Explainer::Explainer(const Catalogue& catalogue, ExplainOptions options)
    : catalogue_(catalogue), options_(std::move(options)) {
  if (options_.dump_folder.empty()) return;
  std::error_code reported_below;
  std::filesystem::create_directories(options_.dump_folder, reported_below);
  require_writable(options_.dump_folder + "/case.txt");
}

Explainer::Investigation& Explainer::investigation_of(const KernelInfo& kernel) {
  const std::lock_guard lock(mutex_);
  return investigations_[&kernel];
}

void Explainer::explain(WorkerClient& worker, const Task& task, const Case& fitted,
                        const Verdict& verdict, Result& result) {
  constexpr int most_dumps = 10;
  Investigation& investigation = investigation_of(task.kernel_info());
  const std::lock_guard lock(investigation.mutex);
  if (!options_.dump_folder.empty() && investigation.dumps++ < most_dumps) {
    const std::string whereabouts =
        dump_failure(options_.dump_folder, fitted, task.settings->seed, verdict, result);
    result.message += "; " + whereabouts;
  }
  // Each try at a hang costs a whole timeout.
  const bool hangs = verdict.status == Status::timeout;
  if (hangs && task.settings->timeout_seconds > options_.shrink_seconds / 4) return;
  add_smallest_case(worker, task, investigation, result);
}

void Explainer::add_smallest_case(WorkerClient& worker, const Task& task,
                                  Investigation& investigation, Result& result) const {
  const Stopwatch stopwatch;
  const auto in_time = [&] {
    return investigation.seconds + stopwatch.seconds() < options_.shrink_seconds && !interrupted();
  };
  if (!in_time()) return;

  const std::string tuning = tuning_text(named_tuning(task.kernel_info(), task.tuning));
  const auto fails = [&](const Case& candidate) {
    const auto [known, is_new] = investigation.fails.try_emplace(complete_line(candidate) + tuning);
    if (is_new) {
      const Case fitted = fitted_copy(candidate);
      const Verdict tried = CaseChecker(fitted, task.settings->seed).check(worker, task);
      known->second = is_failure(tried.status) && !tried.backend_lost && !interrupted();
    }
    return known->second;
  };
  if (const std::optional<Shrunk> shrunk = shrink(*task.test_case, catalogue_, fails, in_time)) {
    const Case smallest = fitted_copy(shrunk->smallest);
    result.shrunk = canonical_line(smallest);
    result.repro = reproducer(task, smallest);
    result.note = shrunk->remark;
  }
  if (!options_.shrink_seconds_are_per_failure) investigation.seconds += stopwatch.seconds();
}

}  // namespace assay
