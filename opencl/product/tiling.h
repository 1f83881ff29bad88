// Chooses a GPU kernel's tile, and how far to split the depth, from a model of its time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "opencl/product/problem.h"

namespace assay::opencl {

struct Tiling {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t items;
  int64_t resident;  // work-groups that fit a compute unit at once
  // Nanoseconds, fitted to an H100. A step of the depth takes step_time on a compute unit that is
  // kept full, and at least lone_step_time. Starting and finishing a tile takes tile_time.
  double step_time;
  double lone_step_time;
  double tile_time;
};

struct TileChoice {
  size_t tiling;
  int64_t splits;
};

// The tunables `tile` (counted from 1) and `splits`. At 0 the model decides, as it does in
// place of a tile whose group is too large.
std::vector<plugin::Tunable> tiling_tunables(size_t tilings);

TileChoice choose_tile(const Call& call, const Problem& problem, std::span<const Tiling> tilings);

}  // namespace assay::opencl
