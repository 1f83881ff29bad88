// The innermost loops of ProductSums.
#pragma once

#include <cstdint>
#include <span>

namespace assay {

// A panel holds so many lines, interleaved: first the first value of each, and so on.
inline constexpr int64_t left_panel_lines = 6;
inline constexpr int64_t right_panel_lines = 16;

// Each operand is whole panels of this depth. `sums` has a row for each left line and a column for
// each right one, and each sum gains the products of those two lines.
void add_panel_products(std::span<const double> left, std::span<const double> right, int64_t depth,
                        std::span<double> sums);
void add_panel_products(std::span<const float> left, std::span<const float> right, int64_t depth,
                        std::span<double> sums);

}  // namespace assay
