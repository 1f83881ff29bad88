// The shape of a work-group's tile and of its shared memory, chosen by a model of the time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "opencl/runtime/runtime.h"

namespace assay::opencl::hopper {

inline constexpr int64_t part_depth = 16;  // of a wgmma
inline constexpr double cache_bytes = 48e6;

struct Workload {
  int64_t layers;
  int64_t slabs;  // in each layer
  int64_t slab_pixels;
  int64_t columns;
  int64_t channels;
  int64_t fewest_taps;
  double mean_taps;
  bool b_along_rows;
  bool stores_boxes;
};

// Such cases share a few programs.
bool is_small(const Workload& workload);
// Of one layer.
double b_bytes(const Workload& workload);

struct Tile {
  int64_t slabs = 1;   // 1, 2 or 4
  int64_t width = 64;  // columns, in multiples of 16
  int64_t slice = 64;  // the channels of a stage: 32 or 64
  int64_t splits = 1;  // work-groups that share the depth

  int64_t consumers() const { return std::min<int64_t>(slabs, 2); }
  // The columns that one box loads, if they are adjacent in memory, and that one box stores.
  int64_t block() const { return round_up(width, 32) % 64 == 0 ? 64 : 32; }
  int64_t piece() const { return std::min<int64_t>(width & -width, 64); }
};

int64_t stages_of(const Workload& workload, const Tile& tile);
int64_t tiles_down(const Workload& workload, const Tile& tile);
int64_t tiles_of(const Workload& workload, const Tile& tile);

// At 0 the model decides, as it does in place of a value that the case does not allow.
std::vector<plugin::Tunable> tile_tunables();
Tile choose_tile(const Call& call, const Workload& workload);

}  // namespace assay::opencl::hopper
