// Deals a launch's outputs out to work-groups, by a model of the time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "opencl/nvidia/compute_unit.h"
#include "opencl/product/bf16x3/batches.h"

namespace assay::opencl::bf16x3 {

// Which operand goes through registers, and when the other is cut into parts.
enum class Feed {
  b_cut_ahead,  // by another kernel: in prepare, if b is constant
  a_held,
  b_held,  // so a may have few rows
};

// A tile has 64 lines of the held operand for each warpgroup, and `width` of the shared one.
struct TileShape {
  Feed feed;
  int64_t warpgroups;
  int64_t width;
  int64_t resident;  // groups that share a compute unit, and its registers

  int64_t items() const { return 128 * warpgroups; }
  int64_t held_lines() const { return 64 * warpgroups; }
  int64_t stage_bytes() const { return 6 * stage_depth * width; }
  int64_t registers() const { return registers_for(resident * items()); }
};

// As many tiles as fill the device a whole number of times are summed whole. The depth of the rest
// is split, to spread them over it.
struct Division {
  TileShape shape;
  int64_t held_tiles;
  int64_t shared_tiles;
  int64_t whole_tiles;
  int64_t split_tiles;
  int64_t splits;

  int64_t groups() const { return whole_tiles + split_tiles * splits; }
};

// Schedule in share.cl.
struct Schedule {
  Divisor batches;
  Divisor batch_tiles;
  Divisor band_tiles;
  Divisor splits;
  int32_t held_tiles;
  int32_t whole_tiles;
  int32_t shared_tiles;
  int32_t tile_stages;
  int32_t interleaves_batches;
};

// `tile` (counted from 1) and `splits`. At 0 the model decides.
std::vector<plugin::Tunable> division_tunables();

// Whether the launch repays a program of its own. Others share a few that read no vectors.
bool is_large(const Call& call, const Launch& launch);

Division choose_division(const Call& call, const Launch& launch);
Schedule schedule_of(const Launch& launch, const Division& division);

// Of b, cut ahead.
int64_t stage_count(const Launch& launch, const Division& division);

}  // namespace assay::opencl::bf16x3
