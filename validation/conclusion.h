// What can be said of kernels and workers only once all their cases have run.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "framework/results/results.h"
#include "validation/plan.h"

namespace assay {

struct Conclusion {
  // For each of the user's kernels that declined every case, and each crash at a worker's exit.
  std::vector<Result> results;
  // As in RunContext.
  std::vector<std::string> idle_kernels;
  std::vector<std::string> compared_elsewhere;
};

struct ConclusionRequest {
  // Whether each kernel was offered each of its cases, as it is not in fuzzing.
  bool looks_for_idle_kernels = true;
  bool idle_kernels_fail = false;
  // A shard must end as the whole run would, and fuzzing not by the luck of its draws. So where the
  // run has no evidence on a kernel, it looks for some in these cases, under this plan.
  std::vector<std::span<const Case>> elsewhere = {};
  const PlanRequest* plan = nullptr;
  const Results* earlier = nullptr;  // the run that a rerun completes
};

// The workers that ran `cases` must have ended.
Conclusion conclude(std::span<const PlannedCase> cases, const Results& run,
                    const ConclusionRequest& request);

}  // namespace assay
