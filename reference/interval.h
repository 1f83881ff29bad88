// A Bounded as the interval that a correct kernel's value lies in, and the values that f32
// computes with exactly.
#pragma once

#include <assay/bounded.h>

#include <algorithm>
#include <cmath>

namespace assay {

inline double lowest(const Bounded& x) { return x.value - x.bound; }
inline double highest(const Bounded& x) { return x.value + x.bound; }

inline bool is_f32(double value) { return round_to(DType::f32, value) == value; }

// A multiple of 1/256 under 2^13. Sums of a few of these are exact in f32, in any order.
inline bool on_grid(double value) {
  return std::abs(value) < 0x1p13 && 256 * value == std::floor(256 * value);
}

// Clamps both ends of the interval, so a value that is well past a limit is exact. NaN stays NaN.
// The interval is the one that the checker will make by multiplying the bound by `slack`.
inline Bounded clamped(Bounded x, double low, double high, double slack = 1) {
  const auto clamp = [&](double value) { return std::min(std::max(value, low), high); };
  if (std::isinf(low) && std::isinf(high)) return x;
  // The clamp turns an overflow into a finite value that may be far from the true one.
  if (x.may_overflow) return {.value = clamp(x.value), .ignored = true};
  if (!std::isfinite(x.value)) return {clamp(x.value)};
  const double value = clamp(x.value);
  const double reach = slack * x.bound;
  x.bound = std::max(clamp(x.value + reach) - value, value - clamp(x.value - reach)) / slack;
  x.value = value;
  return x;
}

// For the clamp that ends an op.
inline Bounded clamped_output(Bounded x, double low, double high, const Arithmetic& arithmetic) {
  x = clamped(x, low, high, arithmetic.slack);
  x.low = static_cast<float>(low);
  x.high = static_cast<float>(high);
  return x;
}

}  // namespace assay
