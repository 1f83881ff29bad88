// The runs that a kernel makes on one case.
#pragma once

#include <string>
#include <vector>

#include "framework/protocol/kernel_info.h"
#include "framework/protocol/session.h"
#include "validation/size_class.h"

namespace assay {

struct CheckedRun {
  Run run;
  bool padded = false;
  bool prepares_again = false;
  bool repeats_first = false;
  std::string circumstance = {};  // what sets it apart from the first run, for a message
};

// The most runs of a case whose outputs assay holds at one time.
inline constexpr size_t most_runs_kept = 9;

// How many sets of inputs the runs take.
int data_set_count(const Case& test_case);

// Large cases show races and faults of size; the small ones beside them get the further runs. A
// sanitizer is slow, and sees in one run what most of those are for.
std::vector<CheckedRun> choose_runs(const Case& test_case, const KernelInfo& kernel,
                                    bool sanitized);

// The same runs in the same order, divided where the kernel must be prepared again.
std::vector<Session> sessions_of(const std::vector<CheckedRun>& runs);

}  // namespace assay
