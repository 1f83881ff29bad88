// Winograd's F(4x4, 3x3): a tile of 4x4 outputs from 6x6 inputs, with 36 products instead of 144.
// Each function takes `bytes` of channels, at least a vector, and has a row for each of the 36
// points.
#pragma once

#include "neon/gemm/operand.h"

namespace assay::neon {

inline constexpr int winograd_inputs = 6;
inline constexpr int winograd_outputs = 4;
inline constexpr int winograd_points = winograd_inputs * winograd_inputs;

// `taps` has 9 rows.
void transform_filter(Source taps, Target points, int64_t bytes);
// `pixels` has 36 addresses.
void transform_input(const std::byte* const* pixels, Target points, int64_t bytes);
// `pixels` has 16 addresses, each of which is written from `offset` on.
void transform_output(Source points, const std::byte* bias, Finish finish, std::byte* const* pixels,
                      int64_t offset, int64_t bytes);

}  // namespace assay::neon
