#include "reference/images/sampling.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// The pixels along one axis that a kernel may read, and their true weights.
struct Reach {
  Reach(const Bounded& coordinate, int64_t size) {
    const auto end = static_cast<double>(size - 1);
    centre = std::clamp(coordinate.value, 0.0, end);
    error = std::min(coordinate.bound, 1.0);
    // At the last pixel a kernel may take the cell before it, with a weight of 1.
    first = static_cast<int64_t>(std::max(std::min(centre - error, end - 1), 0.0));
    last = static_cast<int64_t>(std::min(centre + error + 1, end));
  }

  double weight(int64_t pixel) const {
    return std::max(0.0, 1 - std::abs(centre - static_cast<double>(pixel)));
  }

  double centre, error;
  int64_t first, last;
};

}  // namespace

Interpolated bilinear(const Plane& plane, const Bounded& y, const Bounded& x,
                      const FloatFormat& format) {
  const Reach rows(y, plane.shape[1]);
  const Reach columns(x, plane.shape[2]);
  const double movement = rows.error + columns.error;
  double total = 0;
  double largest_term = -INFINITY;
  double least = INFINITY;
  double greatest = -INFINITY;
  int terms = 0;
  bool unsure = false;
  for (int64_t row = rows.first; row <= rows.last; ++row) {
    for (int64_t column = columns.first; column <= columns.last; ++column) {
      const double value = plane.values[plane.index(row, column)];
      const double weight = rows.weight(row) * columns.weight(column);
      if (std::isfinite(value)) {
        least = std::min(least, value);
        greatest = std::max(greatest, value);
      } else {
        // 0 * inf and a + (b - a) * t make a NaN where another form makes none.
        const bool weighed =
            rows.weight(row) > rows.error && columns.weight(column) > columns.error;
        unsure = unsure || std::isinf(value) || !weighed;
        if (!weighed) continue;
      }
      if (weight == 0) continue;
      total += weight * value;
      if (std::isnan(value) || weight * value > largest_term) largest_term = weight * value;
      ++terms;
    }
  }
  if (terms < 4) largest_term = std::max(largest_term, 0.0);
  if (least > greatest) least = greatest = 0;
  const double magnitude = std::max(std::abs(least), std::abs(greatest));
  // Two stages of a + (b - a) * t take three roundings each, of up to twice the largest pixel.
  const double rounding = 10 * format.unit * magnitude + 6 * format.min_normal;
  unsure = unsure || 2 * magnitude > format.max;
  return {
      {.value = total, .bound = movement * (greatest - least) + rounding, .may_overflow = unsure},
      {.value = largest_term, .bound = movement * magnitude + rounding, .may_overflow = unsure},
      magnitude};
}

Bounded nearest_to_actual(std::span<const Bounded> results, const Call& call, int64_t index) {
  if (call.actual.empty()) return results.front();
  const double actual = call.actual[0].real(index);
  // A result beyond a quantized output's range is stored as its end.
  const auto saturated = [&y = call.outputs[0]](double value) {
    if (!is_quantized(y.dtype)) return value;
    const auto real = [&](int64_t stored) {
      return static_cast<double>(stored - y.zero_point_at(0)) * y.scale_at(0);
    };
    return std::clamp(value, real(integer_range(y.dtype).min), real(integer_range(y.dtype).max));
  };
  const auto distance = [&](const Bounded& result) -> double {
    const bool both_nan = std::isnan(actual) && std::isnan(result.value);
    if (result.ignored || both_nan || actual == result.value) return -INFINITY;
    if (!std::isfinite(actual) && result.may_overflow) return -INFINITY;
    const double gap = std::abs(actual - saturated(result.value)) - result.bound;
    return std::isnan(gap) ? INFINITY : gap;
  };
  const Bounded* best = &results.front();
  for (const Bounded& result : results) {
    if (distance(result) < distance(*best)) best = &result;
  }
  return *best;
}

}  // namespace assay
