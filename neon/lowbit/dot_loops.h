// The interface of the loops that multiply int8 activations by packed weights.
#pragma once

#include "neon/lowbit/levels.h"

namespace assay::neon {

// The activations that share a scale.
inline constexpr int64_t activation_span = 32;
inline constexpr int rows_in_tile = 4;

// What tells one loop from another.
struct WeightForm {
  Packing packing;
  int64_t step_depth;
  bool has_zero_points;
  bool has_long_groups;  // of several steps
};

// Some steps of one panel, or all those of several, which follow each other in memory.
struct WeightStretch {
  const std::byte* codes;
  const float* scales;       // 16 for each step
  const float* zero_points;  // likewise, or null
  int64_t steps;             // at least one
  int64_t panels;
  int gain_bits;  // of the levels, where they are unpacked
};

// The same for a row, with codes as they are packed, and scales and zero points for each group.
struct PackedStretch {
  WeightStretch weights;
  const int8_t* table;
  int64_t group_steps;
  int64_t first_group_steps;  // fewer, if the stretch starts or ends inside that group
};

// The same steps of one row of activations, or of a tile of rows.
struct QuantizedRows {
  const std::byte* codes;  // 8 of each row in turn
  const float* scales;     // for each step, that of each row twice
  const float* sums;       // of the codes, likewise; only for weights with zero points
};

// These add to 16 sums for each row and panel.
using RowLoop = void (*)(const PackedStretch& weights, const QuantizedRows& row, float* sums);
// The same for a few rows, which are interleaved as a tile's are.
using FewRowsLoop = void (*)(const PackedStretch& weights, const QuantizedRows& rows, Target sums);
// It multiplies unpacked levels, which many tiles share.
using TileLoop = void (*)(const WeightStretch& weights, const QuantizedRows& rows, Target sums);

struct TileLoops {
  TileLoop whole;
  TileLoop pair;  // of rows
  LevelForm levels;
};

struct DotLoops {
  RowLoop (*row_loop)(const WeightForm& form);
  // Null if tiles would be no faster.
  TileLoops (*tile_loops)(const WeightForm& form) = nullptr;
  // For a block of just so many rows. It, or its result, is null where the others are no slower.
  FewRowsLoop (*few_rows_loop)(const WeightForm& form, int64_t rows) = nullptr;
};

DotLoops baseline_dot_loops();
DotLoops dotprod_dot_loops();
FewRowsLoop dotprod_few_rows_loop(const WeightForm& form, int64_t rows);
DotLoops i8mm_dot_loops();  // these need dotprod too

}  // namespace assay::neon
