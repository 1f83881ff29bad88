// The host side of splits.cl: a depth that several work-groups share. On NVIDIA's GPUs the last of
// a tile's groups to finish adds their sums, and elsewhere a second launch does.
#pragma once

#include "opencl/mixed/problem.h"

namespace assay::opencl {

// Sets the problem's splits: up to `wanted`, each a multiple of `unit` steps.
void split_depth(const Call& call, int64_t wanted, int64_t unit, Mixed& problem);

// Likewise for a kernel that waits for memory in each turn, if that saves more turns than it costs.
void split_turns(const Call& call, int64_t wanted, int64_t turn_depth, Mixed& problem);

// Counters for arrives_last(), which start at 0.
Buffer counters_for(const Call& call, int64_t count);

class SplitSums {
 public:
  SplitSums() = default;
  SplitSums(const Call& call, const Mixed& problem, int64_t tiles);

  // Follows the product's launch.
  void join(const Call& call, const MixedProduct& product) const;

  const Buffer& partials() const { return partials_; }
  const Buffer& counters() const { return counters_; }

 private:
  Buffer partials_;
  Buffer counters_;
  Kernel join_;
};

}  // namespace assay::opencl
