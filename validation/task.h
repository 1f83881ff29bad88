#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/backend/tuning.h"
#include "framework/case/case_line.h"
#include "validation/variant.h"

namespace assay {

enum class Activity : uint8_t { checking, timing };

// A check gets more than one, and no power of two, so that work does not divide evenly.
constexpr int default_threads(Activity activity) { return activity == Activity::checking ? 3 : 1; }

// The fewer and more deliberate a run's cases are, the more variants each gets.
enum class CaseSource : uint8_t { suite, files, named };

// What the tasks of a run share: all that can change a result, and so belongs in its reproducer.
struct TaskSettings {
  Activity activity = Activity::checking;
  std::string program = "assay";  // quoted for a shell
  std::vector<std::string> op_files = {};
  uint64_t max_memory = default_max_memory;
  std::vector<std::string> kernel_globs = {};
  bool require_supported = false;
  // Whether that holds for a suite's cases with unusual dtypes too, on a user's plugin.
  bool requires_unusual_dtypes = true;
  uint64_t seed = 1;
  int threads = default_threads(activity);
  double timeout_seconds = 60;
  std::optional<NamedTuning> tuning = {};  // in place of the stored ones

  // Of timing alone.
  bool cold = false;
  double emulated_limit_seconds = 10;

  // Of checking alone.
  CaseSource case_source = CaseSource::suite;
  bool threads_were_given = false;
  // No case is the user's, so the values that a line lists may be moved into a kernel's domain.
  bool may_move_values = false;

  // Whether no run may have more than `threads`.
  bool limits_threads() const { return threads_were_given || threads != default_threads(activity); }
};

// One kernel on one case.
struct Task {
  const Case* test_case;  // its outputs are not yet fitted
  const Backend* backend;
  size_t kernel;  // its index in Backend::kernels
  Tuning tuning;  // empty for the kernel's defaults
  const TaskSettings* settings;
  // Once the task has failed, further checks try only this variant, on whatever case.
  std::optional<Variant> failed_under = {};

  const KernelInfo& kernel_info() const { return backend->kernels[kernel]; }
  Task with_tuning(Tuning other) const {
    return {test_case, backend, kernel, std::move(other), settings, failed_under};
  }
  void note_failure_under(const Variant& variant) {
    failed_under = variant;
    if (!variant.tuning.empty()) tuning.clear();  // its reproducer must leave the tuning open
  }
};

// The tasks of one case on one backend. A kernel that declines the case gets no result. If all do,
// or there are none, the group gets one that says so.
struct TaskGroup {
  const Case* test_case;
  const Backend* backend;
  const TaskSettings* settings;
  std::vector<Task> tasks = {};
};

}  // namespace assay
