#include "opencl/packed/schedule.h"

#include <algorithm>

#include "opencl/common/divisor.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

ScheduledWork fastest_schedule(int64_t tiles, int32_t chunks, int64_t most_groups,
                               const ScheduleCosts& costs) {
  const auto time_of = [&](int64_t count) { return costs.chunk * static_cast<double>(count); };
  ScheduledWork best = {.schedule = {.chunks = chunks, .whole_tiles = narrowed(tiles)},
                        .groups = std::min(tiles, most_groups),
                        .time = time_of(divide_up(tiles, most_groups) * chunks)};
  const int64_t shared_tiles = tiles % most_groups;
  if (shared_tiles == 0) return best;
  const int64_t turns = tiles / most_groups;
  const int64_t shared_chunks = shared_tiles * chunks;
  for (int64_t share = divide_up(shared_chunks, most_groups); share < chunks; ++share) {
    // A share that does not divide a tile makes a group meet others twice.
    const int64_t meetings = chunks % share == 0 ? 1 : 2;
    const int64_t parts = divide_up(chunks, share) + meetings - 1;
    const double time = time_of(turns * chunks + share) +
                        costs.meeting * static_cast<double>(meetings) +
                        costs.part * static_cast<double>(parts);
    if (time >= best.time) continue;
    best = {.schedule = {.chunks = chunks,
                         .whole_tiles = narrowed(tiles - shared_tiles),
                         .shared_chunks = narrowed(shared_chunks),
                         .share = narrowed(share)},
            .groups = turns > 0 ? most_groups : divide_up(shared_chunks, share),
            .time = time};
  }
  return best;
}

}  // namespace assay::opencl
