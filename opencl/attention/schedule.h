// Cuts an attention into tasks (see schedule.cl), and launches a kernel on them.
#pragma once

#include "opencl/attention/problem.h"

namespace assay::opencl::attention {

// What one task of a kernel takes. The times are rough, and serve only to compare plans.
struct Tiling {
  int64_t rows;
  int64_t keys;       // of a tile
  int64_t items = 1;  // that compute
  int64_t layers = 1;
  int64_t resident = 1;        // tasks that a compute unit runs at once
  bool is_persistent = false;  // a group then joins parts only if it has one task
  // The share of a busy compute unit's time, for each tile and once.
  double tile_ns;
  double task_ns;
  double lone_slowdown = 1;  // how much longer than that a task takes even if it is alone
};

struct Splitting {
  int64_t splits;
  double ns;
};

// The quickest number of splits of the keys, or `wanted` unless that is 0.
Splitting choose_splits(const Call& call, const Shape& shape, const Tiling& tiling, int64_t wanted);

bool has_room_for_parts(const Call& call, const Shape& shape, int64_t splits);

// Schedule in problem.cl.
struct Schedule {
  Divisor splits;
  Divisor layers;
  Divisor band_blocks;  // of all heads of a band
  Divisor band_heads;
  Divisor last_band_heads;
  int32_t last_band;
  int32_t blocks;  // of one head
  int32_t tasks;
  int32_t part_floats = 0;  // 0 if tasks write results
  int32_t slice_bits = 0;   // 2 to this power of work-items share a row's parts
  int32_t last_task_joins = 0;
};

class Launcher {
 public:
  // A kernel that `keeps_sums_in_parts` leaves parts even if there is one split.
  Launcher(const Call& call, const Problem& problem, const Tiling& tiling, int64_t splits,
           bool keeps_sums_in_parts = false);

  int64_t tasks() const { return schedule_.tasks; }

  // Runs a kernel of ATTENTION_PARAMETERS and `more`, and then merges its parts.
  template <typename... Arguments>
  void operator()(const Call& call, const Kernel& kernel, int64_t groups,
                  const Arguments&... more) const {
    kernel(call, {groups}, call.input(0), call.input(1), call.input(2), problem_.mask(call),
           problem_.sinks(call), call.output(), parts_, counters_, problem_.shape, problem_.masking,
           schedule_, more...);
    if (merge_) merge(call);
  }

 private:
  void prepare_merge(const Call& call);
  void merge(const Call& call) const;

  Problem problem_;
  Schedule schedule_;
  Buffer parts_;
  Buffer counters_;
  Kernel merge_;
};

}  // namespace assay::opencl::attention
