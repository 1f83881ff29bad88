// Moves of operands into the layouts that microkernels read.
#pragma once

#include "neon/gemm/operand.h"

namespace assay::neon {

// to[column][row] = from[row][column], for elements of 1, 2, 4 or 8 bytes.
void transpose(int64_t element_bytes, Source from, Target to, int64_t rows, int64_t columns);

// Makes `lanes` lanes of a panel from lanes * lane_size dense rows of 16 bytes; lane_size is 4
// or 8.
void interleave_bytes(int lane_size, const std::byte* from, std::byte* to, int64_t lanes);

// Makes packed tiles, as microkernel.h has them, of `rows` rows. The last of them fills up its
// tile. A row of `to` has room for `bytes` in whole vectors.
void pack_tiles(Source from, Target to, int64_t rows, int64_t bytes);

// The sum of `count` signed bytes of each row. Rows are read in whole vectors, four at a time.
void sum_rows(Source from, int64_t rows, int64_t count, int32_t* sums);

}  // namespace assay::neon
