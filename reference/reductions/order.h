// The order of two elements of one tensor, exact for 64-bit integers.
#pragma once

#include <assay/tensor.h>

#include <cmath>
#include <cstdint>

namespace assay {

// A NaN is above every number, and equal to another NaN.
inline bool is_below(const Tensor& x, int64_t left, int64_t right) {
  if (!is_float(x.dtype())) return x.integer(left) < x.integer(right);
  const double value = x.stored(left);
  return !std::isnan(value) && !(value >= x.stored(right));
}

enum class Extreme : uint8_t { least, greatest };

// Whether the challenger is strictly more extreme. A NaN is the extreme in both directions.
inline bool beats(Extreme wanted, const Tensor& x, int64_t challenger, int64_t holder) {
  if (wanted == Extreme::greatest) return is_below(x, holder, challenger);
  if (!is_float(x.dtype())) return is_below(x, challenger, holder);
  const double value = x.stored(holder);
  return !std::isnan(value) && !(x.stored(challenger) >= value);
}

}  // namespace assay
