// Counts of what a host kernel's run does.
#pragma once

#include <assay/plugin.h>

#include <cstdint>
#include <vector>

#include "framework/worker/processor.h"

namespace assay::worker {

using RunFunction = AssayStatus (*)(void*, const AssayCall*);

// Whether this worker runs under QEMU with assay's instruction counter.
bool has_instruction_counter();
// Calls `run`, and gives the exact number of instructions from its first to its return.
AssayStatus count_instructions(RunFunction run, void* state, const AssayCall* call,
                               uint64_t& count);

// One hardware event, in user code on every thread, from construction on. It stays 0 where the
// kernel or the machine does not allow that.
class PerfCounter {
 public:
  explicit PerfCounter(PerfEvent Pmu::* event);
  PerfCounter(const PerfCounter&) = delete;
  PerfCounter& operator=(const PerfCounter&) = delete;
  ~PerfCounter();

  uint64_t read() const;

 private:
  std::vector<int> descriptors_;  // for each thread on each PMU
  bool is_whole_ = true;
};

}  // namespace assay::worker
