// From the tasks of one kernel to its results.
#pragma once

#include <span>
#include <vector>

#include "benchmark/accuracy/profile.h"
#include "framework/results/result_sink.h"
#include "validation/workers.h"

namespace assay {

struct AccuracyOptions {
  bool exhaustive = false;
  int jobs = 1;
};

// Kernels are measured one after another, so that each is timed while nothing else runs.
class AccuracyRun {
 public:
  // The sink is told the progress through that many tasks, and what is missing.
  AccuracyRun(const AccuracyOptions& options, size_t task_count, ResultSink& sink);

  // A result for each task that the kernel accepts, or else one that is `unsupported`. After
  // Ctrl-C there are none.
  std::vector<Result> measure_kernel(std::span<const Task> tasks);

 private:
  struct Findings {
    std::vector<Profile> profiles;
    std::vector<Result> failures;
    std::string refusal;
  };

  Profile profile_of(const Subject& subject);
  void measure_task(const Task& task, Findings& findings);
  Result unmeasured_result(const Task& task, const Case& fitted, const Verdict& verdict) const;
  Result timed_result(const Subject& subject, const Contract& contract);
  std::vector<Result> results_of(const Findings& findings);

  AccuracyOptions options_;
  size_t task_count_;
  size_t tasks_done_ = 0;
  ResultSink& sink_;
  std::vector<Workers> workers_;  // of each thread
};

}  // namespace assay
