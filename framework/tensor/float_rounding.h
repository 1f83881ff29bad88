// Rounding to any float dtype, from its row alone.
#pragma once

#include <assay/dtype.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace assay {

// Half the distance between the floats around `value`.
inline double half_ulp(const FloatFormat& format, double value) {
  constexpr uint64_t exponent_bits = uint64_t{0x7ff} << 52;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & exponent_bits);
  return std::max(binade, format.min_normal) * format.unit;
}

// To nearest, ties to even, as if the format had no largest exponent. The value is finite.
inline double round_to_precision(const FloatFormat& format, double value) {
  if (std::abs(value) < format.min_normal) {
    const double step = 2 * format.unit * format.min_normal;
    return std::rint(value / step) * step;
  }
  const int dropped = std::numeric_limits<double>::digits - format.precision;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t under_half = (uint64_t{1} << (dropped - 1)) - 1;
  const uint64_t odd = (bits >> dropped) & 1;
  return std::bit_cast<double>((bits + under_half + odd) >> dropped << dropped);
}

// What round_to does.
inline double round_float(const DTypeInfo& info, double value) {
  if (std::isfinite(value)) {
    const double rounded = round_to_precision(info.format, value);
    if (std::abs(rounded) <= info.format.max) return rounded;
  }
  if (std::isnan(value)) return value;
  return std::copysign(info.layout.has_infinities ? HUGE_VAL : info.format.max, value);
}

// Whether a float dtype has this value, or one within a rounding of it.
inline bool is_in_range(const DTypeInfo& info, double value) {
  if (std::isnan(value)) return true;
  if (std::isinf(value)) return info.layout.has_infinities;
  return std::abs(round_to_precision(info.format, value)) <= info.format.max;
}

}  // namespace assay
