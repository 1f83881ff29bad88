// The interface of the loops that multiply int8 activations by packed weights.
#pragma once

#include "neon/lowbit/codes.h"

namespace assay::neon {

// The activations that share a scale.
inline constexpr int64_t activation_span = 32;
inline constexpr int rows_in_tile = 4;

// Some steps of one panel.
struct WeightStretch {
  const std::byte* codes;
  const int8_t* table;
  const float* scales;       // 16 for each step
  const float* zero_points;  // likewise, or null
  int64_t steps;             // at least one
};

// The same steps of one row of activations, or of a tile of rows.
struct QuantizedRows {
  const int8_t* codes;   // 8 of each row in turn
  const float* factors;  // for each step, the scale of each row and then the sum of its codes
};

// Adds to 16 sums for each row.
using DotLoop = void (*)(const WeightStretch& weights, QuantizedRows rows, float* sums);

struct DotLoops {
  // For one row, which it multiplies by the codes as they are packed.
  DotLoop (*row_loop)(Packing packing, int64_t step_depth);
  // For a tile, from bricks of levels, which many tiles share. Null if it would be no faster.
  DotLoop (*tile_loop)(int64_t step_depth) = nullptr;
  // Rearranges those bricks for the tile's loop, perhaps in place. Null if they serve as they are.
  void (*arrange)(const std::byte* levels, int64_t bricks, std::byte* arranged) = nullptr;
};

DotLoops baseline_dot_loops();
DotLoops dotprod_dot_loops();
DotLoops i8mm_dot_loops();  // these need dotprod too

}  // namespace assay::neon
