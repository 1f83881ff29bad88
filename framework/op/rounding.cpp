#include <assay/rounding.h>

#include <algorithm>
#include <array>

#include "framework/tensor/float_rounding.h"

namespace assay {
namespace {

// These two have no allowance of their own, but are made of others.
constexpr double of_rsqrt = ulp::sqrt + ulp::divide;
constexpr double of_sigmoid = ulp::divide;
// In the order of Function.
constexpr std::array<double, function_count> usual_ulps = {
    ulp::divide, ulp::sqrt, of_rsqrt,  ulp::exp, ulp::log,  ulp::pow,
    ulp::sin,    ulp::sin,  ulp::tanh, ulp::erf, of_sigmoid};

}  // namespace

double excess_error(Function function, const Arithmetic& arithmetic) {
  const double ulps = arithmetic.shortcuts.ulps(function);
  const double usual = usual_ulps[static_cast<size_t>(function)];
  if (ulps <= usual) return 0;
  // Bounds are of first order. As a divisor, or in a logarithm, an error d counts as d / (1 - d).
  const double remainder = std::max(1 - 2 * ulps * arithmetic.format.unit, 0x1p-20);
  return 2 * (ulps / remainder - usual);
}

Bounded rounding_error(RoundingPoint point, const Bounded& value, const Arithmetic& arithmetic) {
  if (!arithmetic.shortcuts.rounds(point) || !std::isfinite(value.value)) return {};
  const FloatFormat format = float_format(arithmetic.shortcuts.rounded_dtype);
  const double size = std::abs(value.value);
  const double largest = size + value.bound;
  double error = half_ulp(format, largest);
  if (value.bound == 0) error = std::abs(round_to_precision(format, size) - size);
  const bool may_be_flushed = size - value.bound < format.min_normal;
  if (may_be_flushed) error = std::max(error, std::min(largest, format.min_normal));
  return {.bound = error, .rms = error, .may_overflow = largest > format.max, .rms_multiple = 1};
}

Bounded with_error(Bounded result, const Bounded& error) {
  result.may_overflow = result.may_overflow || error.may_overflow;
  if (error.bound == 0) return result;
  const bool has_statistics = error.rms > 0 && (result.rms > 0 || result.bound == 0);
  const bool has_likely_limit = has_statistics && (result.rms_multiple > 0 || result.bound == 0);
  const double likely_limit = result.rms_multiple * result.rms + error.rms_multiple * error.rms;
  result.bound += error.bound;
  result.rms = has_statistics ? std::hypot(result.rms, error.rms) : 0;
  // A little more, since a float holds it.
  result.rms_multiple =
      has_likely_limit ? static_cast<float>(1.001 * likely_limit / result.rms) : 0;
  return result;
}

Bounded either(const Bounded& first, const Bounded& second) {
  if (!std::isfinite(first.value) || !std::isfinite(second.value)) return first;
  const double low = std::min(first.value - first.bound, second.value - second.bound);
  const double high = std::max(first.value + first.bound, second.value + second.bound);
  return {.value = (low + high) / 2,
          .bound = (high - low) / 2,
          .may_overflow = first.may_overflow || second.may_overflow};
}

Bounded scaled(Bounded result, double factor) {
  result.value *= factor;
  result.bound *= factor;
  result.rms *= factor;
  return result;
}

Bounded copy_of(const Tensor& x, int64_t index, const TensorType& output) {
  Bounded copy{x.real(index)};
  if (is_float(x.dtype())) return copy;
  if (output.dtype == x.dtype() && output.quantization == x.type().quantization) {
    copy.stored = x.integer(index);
  } else if (is_quantized(x.dtype())) {
    // Dequantizing in f32, and a division by the new scale.
    constexpr double requantize_error = multiply_error + 2 * ulp::divide;
    copy.bound = requantize_error * f32_unit * std::abs(copy.value);
  }
  return copy;
}

int64_t wrap_to(DType dtype, uint64_t value) {
  const size_t unused = 64 - element_bits(dtype);
  const uint64_t high = value << unused;
  return integer_range(dtype).min < 0 ? static_cast<int64_t>(high) >> unused
                                      : static_cast<int64_t>(high >> unused);
}

}  // namespace assay
