#include <algorithm>
#include <cmath>
#include <string>

#include "framework/support/stopwatch.h"
#include "framework/worker/stop.h"
#include "framework/worker/timing_audits.h"

namespace assay::worker {
namespace {

// Of runs that each follow a write to one element. If `changes` is false it writes the value that
// is there, so that the two kinds of series differ in nothing but their data.
double mean_run_ns(Invocation& invocation, TimedTensors& tensors, Chance& chance, uint32_t runs,
                   bool changes) {
  tensors.stage_new_inputs(invocation);
  enter_stage("run");
  invocation.run_bare();
  invocation.wait();
  const Stopwatch stopwatch;
  for (uint32_t run = 0; run < runs; ++run) {
    const TimedTensors::Spot spot{.position = chance.bits()};
    const uint64_t origin = chance.bits();
    if (changes) {
      tensors.edit(spot, origin);
    } else {
      tensors.restore(spot);
    }
    invocation.run_bare();
  }
  invocation.wait();
  return stopwatch.nanoseconds() / runs;
}

}  // namespace

void audit_repeated_runs(Invocation& invocation, TimedTensors& tensors, Chance& chance,
                         uint32_t runs_in_a_sample) {
  const uint32_t runs = std::min<uint32_t>(runs_in_a_sample, 8);
  constexpr double tolerated_ratio = 1.3;
  constexpr double mispredictions_ns = 150;  // of the branches that a new element sends another way
  Tally tally;
  double least_changed_ns = HUGE_VAL;
  double least_same_ns = HUGE_VAL;
  while (!tally.has_failed()) {
    const bool changes_first = chance.one_in(2);
    const double first_ns = mean_run_ns(invocation, tensors, chance, runs, changes_first);
    const double second_ns = mean_run_ns(invocation, tensors, chance, runs, !changes_first);
    const double changed_ns = changes_first ? first_ns : second_ns;
    const double same_ns = changes_first ? second_ns : first_ns;
    least_changed_ns = std::min(least_changed_ns, changed_ns);
    least_same_ns = std::min(least_same_ns, same_ns);
    tally.add(changed_ns > tolerated_ratio * same_ns + mispredictions_ns);
    if (tally.has_passed()) return;
  }
  fail("a run takes " + time_text(least_same_ns) + " on the inputs of the run before, but " +
       time_text(least_changed_ns) + " once an element has changed; does it remember its result?");
}

}  // namespace assay::worker
