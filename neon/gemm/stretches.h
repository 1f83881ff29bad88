// Strips that are too deep for one call of a microkernel.
#pragma once

#include "neon/gemm/microkernel.h"

namespace assay::neon {

// How much of B stays in the L1 cache while the rows pass.
inline constexpr int64_t stretch_bytes = 32 << 10;

// Takes that much of the panel at a time. `partial`
// holds the sums in between, and may be the output if that takes sums.
void multiply_in_stretches(const Microkernel& microkernel, const Strip& strip, Target partial);

// For microkernel_q8 where a sum may not fit 32 bits. `partial` has room for the strip's sums, and
// `totals` for twice that. The first leaves the totals as s64, and the second finishes them as Q8.
void sum_wide(const Strip& strip, std::byte* partial, std::byte* totals);
void requantize_wide(const Strip& strip, std::byte* partial, const std::byte* totals);

}  // namespace assay::neon
