#pragma once

#include <cstdint>
#include <vector>

namespace assay {

// One more prepare and run of a case that has passed, with one thing changed: the threads, the
// tuning or the alignment. With nothing set, it stands for the runs that every case gets.
struct Variant {
  int threads = 0;
  std::vector<int64_t> tuning = {};
  // The bytes that a tensor is aligned to, and no further. 1 is as little as the kernel allows.
  uint32_t alignment = 0;
  int tensor = -1;  // that one, counting inputs and then outputs; -1 for all of them

  bool operator==(const Variant&) const = default;
};

}  // namespace assay
