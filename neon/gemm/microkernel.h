// The interface of the matrix-product microkernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "neon/gemm/operand.h"

namespace assay::neon {

// The sums of one row of any panel fill four vectors.
inline constexpr int panel_vectors = 4;
inline constexpr int64_t panel_sum_bytes = 16 * panel_vectors;

// A packed tile of A holds the first chunk of each of its rows, then the second, and so on. One
// instruction loads a chunk of them all.
inline constexpr int packed_tile_rows = 6;
inline constexpr int64_t chunk_bytes = 8;

// Some rows of A times one panel of B.
struct Strip {
  Source a;
  int64_t rows;
  const std::byte* b;
  int64_t lanes;   // the depth
  Source initial;  // the sums to start from: a bias, or those of earlier lanes
  Target output;
  const Finish* finish = nullptr;  // null: store the sums as they are

  // For quantized results: (sum - row_sums[row] * b_zero_points[column]) * scales[column].
  const float* scales = nullptr;
  const int32_t* multipliers = nullptr;  // if not null, the scales in fixed point
  const int32_t* b_zero_points = nullptr;
  const int32_t* row_sums = nullptr;  // null where B needs no such correction

  int vectors = panel_vectors;  // of sums: fewer take only the first columns
  bool packed = false;          // A is packed tiles, each where its first row would be
  // Further whole panels, each with the next columns of everything. `initial` moves on as `b` does.
  int64_t panels = 1;
  int64_t panel_stride = 0;
};

// A lane is the run of a row of A, or of a column of B, that one instruction multiplies and adds.
// A panel of B holds the first lane of each of its columns, then the second, and so on.
struct Microkernel {
  using Loop = void (*)(const Strip&);

  Operand operand;
  int lane_size;             // in elements
  int tile_rows;             // any number of rows will do, but multiples of this are the fastest
  int columns;               // in a panel
  int fewest_packed_panels;  // that repay the packing of A
  Loop loops[2][panel_vectors];

  void multiply(const Strip& strip) const { loops[strip.packed ? 1 : 0][strip.vectors - 1](strip); }

  // One that reads stored rows singly takes a last packed tile of any height. The others take only
  // whole ones.
  bool packs_every_row() const { return tile_rows == 1; }
  int64_t lane_bytes() const { return lane_size * operand_bytes(operand); }
  // From one lane of a panel to the next.
  int64_t panel_pitch() const { return columns * lane_bytes(); }
  int vector_columns() const { return columns / panel_vectors; }
  // For a panel from which on B has `count` columns.
  int vectors_for(int64_t count) const {
    if (count >= columns) return panel_vectors;
    return (static_cast<int>(count) + vector_columns() - 1) / vector_columns();
  }
};

extern const Microkernel microkernel_f32;
extern const Microkernel microkernel_fp16;
extern const Microkernel microkernel_q8;
extern const Microkernel microkernel_dotprod;
extern const Microkernel microkernel_i8mm;

}  // namespace assay::neon
