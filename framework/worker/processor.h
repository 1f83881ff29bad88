// The worker's processor, whose cores may be of several classes, such as big and little.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/worker/system_files.h"

namespace assay::worker {

// Cores of one design and of about one speed.
struct CoreClass {
  std::string model;  // as cpuinfo has it, or "aarch64 implementer 0x41 part 0xd05"
  std::string size;   // "big", "middle" or "little"; nothing where all cores are alike
  CoreSet cores;
  uint64_t cache_bytes = 0;  // of the last level
};

// The type and the config of a perf event.
struct PerfEvent {
  uint32_t type = 0;
  uint64_t config = 0;
};

// Counts what a thread does while it is on the cores of this performance monitoring unit.
struct Pmu {
  PerfEvent cycles;
  PerfEvent instructions;
};

// As far as the worker may use it.
struct Processor {
  std::vector<CoreClass> classes;  // at least one, and the fastest first
  bool has_other_classes = false;  // of which no core is allowed
  std::string first_model;         // of the machine's first core, allowed or not
  std::vector<Pmu> pmus;

  // Adds " (big cores)" or " (2 big + 4 little cores)", unless all of the machine's are alike.
  std::string with_cores(const std::string& name) const;
  uint64_t cache_bytes() const;
  // The cores of the fewest and fastest classes that have one for each thread, or else all.
  CoreSet cores_for(size_t threads) const;
};

// From the proc/ and sys/ in `root`, of which any part may be missing. `allowed` is not empty.
Processor read_processor(const std::string& root, const std::string& architecture,
                         const CoreSet& allowed);

}  // namespace assay::worker
