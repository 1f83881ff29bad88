#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "neon/runtime/parallel.h"

namespace assay::neon {

// Equal slots of zeroed memory, each starting on a cache line. A whole vector may be read or
// written from any byte that was asked for.
class Buffer {
 public:
  Buffer() = default;
  Buffer(int64_t slots, int64_t slot_bytes)
      : lines_per_slot_(divide_up(slot_bytes + 16, sizeof(Line))),
        lines_(slots * lines_per_slot_) {}

  std::byte* operator[](int64_t slot) { return lines_[slot * lines_per_slot_].bytes; }
  const std::byte* operator[](int64_t slot) const { return lines_[slot * lines_per_slot_].bytes; }
  int64_t stride() const { return lines_per_slot_ * int64_t{sizeof(Line)}; }
  size_t bytes() const { return lines_.size() * sizeof(Line); }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  int64_t lines_per_slot_ = 0;
  std::vector<Line> lines_;
};

}  // namespace assay::neon
