// Experiments that find a kernel whose outputs are right, but whose time is not that of its work.
// Each fails in the user's terms.
#pragma once

#include <cmath>
#include <string>

#include "framework/worker/chance.h"
#include "framework/worker/invocation.h"
#include "framework/worker/timed_tensors.h"

namespace assay::worker {

// Noise can sway a try either way, so no single one decides. It cannot sway nearly all of them.
class Tally {
 public:
  void add(bool is_suspect) { ++(is_suspect ? losses_ : wins_); }
  bool has_passed() const { return wins_ >= losses_ + lead_to_pass || wins_ >= wins_to_pass; }
  bool has_failed() const { return losses_ >= losses_to_fail; }

 private:
  static constexpr int losses_to_fail = 24;
  static constexpr int lead_to_pass = 2;
  static constexpr int wins_to_pass = 5;

  int wins_ = 0;
  int losses_ = 0;
};

// For a kernel whose samples run it several times on the same inputs: it must be no quicker so
// than on inputs that change before every run.
void audit_repeated_runs(Invocation& invocation, TimedTensors& tensors, Chance& chance,
                         uint32_t runs_in_a_sample);

// For a kernel with load or store: they must not do the work of run. The outputs of its last run
// must be in place.
void audit_own_layout(Invocation& invocation, TimedTensors& tensors);

inline std::string time_text(double nanoseconds) {
  if (nanoseconds < 1e4) return std::to_string(std::llround(nanoseconds)) + " ns";
  return std::to_string(std::llround(nanoseconds / 1e3)) + " µs";
}

}  // namespace assay::worker
