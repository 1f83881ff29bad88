// The host side of fragments.cl and staging.cl, which the kernels for tensor cores use.
#pragma once

#include "opencl/attention/kernels.h"

namespace assay::opencl::attention {

inline constexpr int64_t warpgroup_items = 128;
inline constexpr int64_t warpgroup_rows = 64;
// Of shared memory: the driver's, and the mbarriers.
inline constexpr int64_t group_overhead_bytes = 3 << 10;

constexpr int64_t tile_bytes(int64_t rows, int64_t width) { return 2 * rows * round_up(width, 64); }

struct Fragments {
  // Values are cut into layers of at most 256 columns, whose width is a multiple of `value_step`.
  Fragments(const Problem& problem, int64_t value_step);

  Program program(const std::string& file, int64_t keys, const std::vector<Define>& more) const;
  int64_t query_bytes(int64_t rows) const {
    return tile_bytes(rows, std::max(key_width, value_width));
  }
  int64_t pair_bytes(int64_t keys) const {
    return tile_bytes(keys, key_width) + tile_bytes(keys, value_width);
  }
  // That a lane needs for its part of the mask.
  int64_t mask_registers(int64_t keys) const;
  // A warp's time for each key of a tile, in clock cycles.
  double softmax_cycles() const;

  Problem problem;
  int64_t key_width;
  int64_t value_width;
  int64_t layers;
  bool has_mask_runs;
};

}  // namespace assay::opencl::attention
