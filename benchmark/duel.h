// Two kernels on one case, measured in turns so that they share the machine's noise.
#pragma once

#include <vector>

#include "benchmark/trial.h"
#include "framework/support/statistics.h"

namespace assay {

struct Duel {
  Measurement before;
  Measurement after;
  // Times, pair by pair. Empty if the two were counted, or if either did not pass.
  std::vector<double> before_ns = {};
  std::vector<double> after_ns = {};

  bool both_passed() const {
    return before.verdict.status == Status::pass && after.verdict.status == Status::pass;
  }
  // Of the times, or exactly of the instruction counts.
  Effect effect() const;
};

// How many pairs of turns a duel has, if the kernels are quick or if they are slow.
struct Pairs {
  int quick;
  int slow;
};

// The contestants must have different timers.
Duel run_duel(const Contestant& before, const Contestant& after, Workload& workload,
              const TimingOptions& options, Pairs pairs);

// The same in rounds, each with fresh workers, since a process's addresses and pages can make it
// a few percent slower for all its life. It goes on until the rounds agree on which side of
// `threshold` the change lies, or a limit is reached.
Duel run_duel_afresh(const Contestant& before, const Contestant& after, Workload& workload,
                     const TimingOptions& options, double threshold);

}  // namespace assay
