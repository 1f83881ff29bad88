// From the sums of 8-bit operands to results that are not quantized: f32, or s32.
#pragma once

#include "neon/gemm/microkernel.h"

namespace assay::neon {

// Both finish the strip's rows from `sums`, and write `columns` results, a multiple of 4, to each
// row of its output. An s32 result saturates, and is exact under a scale of 1.
void finish_unquantized(const Strip& strip, Source sums, int64_t columns, bool integers);
// For the s64 totals of sum_wide().
void finish_unquantized_wide(const Strip& strip, Source totals, int64_t columns, bool integers);

}  // namespace assay::neon
