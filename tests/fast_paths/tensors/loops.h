// What the general paths share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "tests/score/score.h"

namespace score::tensors {

inline constexpr int most_axes = 8;
using Strides = std::array<int64_t, most_axes>;

// Calls visit(index, first offset, second offset) on each element of a shape that is not empty.
template <typename Visit>
void walk(std::span<const int64_t> shape, const Strides& first, const Strides& second,
          Visit visit) {
  const int last = static_cast<int>(shape.size()) - 1;
  if (last < 0) return visit(0, 0, 0);
  const int64_t length = shape[last];
  const int64_t first_step = first[last];
  const int64_t second_step = second[last];
  Strides position = {};
  int64_t first_offset = 0;
  int64_t second_offset = 0;
  for (int64_t index = 0;; index += length) {
    for (int64_t i = 0; i < length; ++i) {
      visit(index + i, first_offset + i * first_step, second_offset + i * second_step);
    }
    int axis = last - 1;
    for (; axis >= 0 && position[axis] == shape[axis] - 1; --axis) {
      first_offset -= position[axis] * first[axis];
      second_offset -= position[axis] * second[axis];
      position[axis] = 0;
    }
    if (axis < 0) return;
    ++position[axis];
    first_offset += first[axis];
    second_offset += second[axis];
  }
}

// Rounds a number of steps to nearest, adds the zero point and saturates.
template <typename Stored>
Stored to_stored(double steps, int32_t zero_point) {
  if (std::isnan(steps)) return static_cast<Stored>(zero_point);
  return static_cast<Stored>(std::clamp<double>(std::nearbyint(steps) + zero_point,
                                                std::numeric_limits<Stored>::min(),
                                                std::numeric_limits<Stored>::max()));
}

}  // namespace score::tensors
