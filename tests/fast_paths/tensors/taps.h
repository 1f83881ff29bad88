// Bilinear sampling of an NHWC image.
#pragma once

#include <algorithm>
#include <cstdint>

namespace score::tensors {

// The two pixels around a coordinate on one axis, as offsets in elements.
struct Tap {
  int64_t low;
  int64_t high;
  double high_weight;
};

inline Tap tap_at(double coordinate, int64_t size, int64_t stride) {
  const double inside = std::clamp(coordinate, 0.0, static_cast<double>(size - 1));
  const auto low = static_cast<int64_t>(inside);
  return {low * stride, std::min(low + 1, size - 1) * stride, inside - static_cast<double>(low)};
}

inline double bilinear(const float* x, const Tap& row, const Tap& column) {
  const auto across = [&](const float* line) {
    return (1 - column.high_weight) * line[column.low] + column.high_weight * line[column.high];
  };
  return (1 - row.high_weight) * across(x + row.low) + row.high_weight * across(x + row.high);
}

}  // namespace score::tensors
