// Divides tiles among work-groups that stay for the whole launch. Each group takes whole tiles in
// turn. The tiles that would leave a last turn short of work are cut along the depth instead: their
// chunks, end to end, are divided into equal shares.
#pragma once

#include <cstdint>

namespace assay::opencl {

// Schedule in schedule.cl.
struct Schedule {
  int32_t chunks = 0;  // of a tile
  int32_t whole_tiles = 0;
  int32_t shared_chunks = 0;
  int32_t share = 1;
};

// In any one unit of time.
struct ScheduleCosts {
  double chunk;
  double meeting;  // of storing a part's sums, and learning who adds them
  double part;     // of loading one part's sums
};

struct ScheduledWork {
  int64_t shared_tiles() const { return schedule.shared_chunks / schedule.chunks; }

  Schedule schedule;
  int64_t groups = 0;
  double time = 0;
};

ScheduledWork fastest_schedule(int64_t tiles, int32_t chunks, int64_t most_groups,
                               const ScheduleCosts& costs);

}  // namespace assay::opencl
