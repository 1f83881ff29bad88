// Two kernels on one case, measured in turns so that they share the machine's noise.
#pragma once

#include <vector>

#include "benchmark/timing_session.h"
#include "framework/support/statistics.h"

namespace assay {

struct PairedTiming {
  Measurement before;
  Measurement after;
  // Times, pair by pair. Empty if the two were counted, or if either has no figures.
  std::vector<double> before_ns = {};
  std::vector<double> after_ns = {};

  bool both_passed() const { return before.passed() && after.passed(); }
  bool has_figures() const { return before.has_figures() && after.has_figures(); }
  bool has_times() const { return !before_ns.empty(); }
  // Of the times, or exactly of the instruction counts.
  Effect effect() const;
};

// How many pairs of turns to take.
struct PairCount {
  int if_quick;
  int if_slow;
};

// The kernels must have different workers.
PairedTiming time_in_turns(const TunedKernel& before, const TunedKernel& after, Workload& workload,
                           PairCount pairs);

// The same in rounds, each with fresh workers, since a process's addresses and pages can make it
// a few percent slower for all its life. It goes on until the rounds agree on which side of
// `threshold` the change lies, or a limit is reached.
PairedTiming time_in_rounds(const TunedKernel& before, const TunedKernel& after, Workload& workload,
                            double threshold);

}  // namespace assay
