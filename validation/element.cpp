#include "validation/element.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "framework/results/results.h"

namespace assay {
namespace {

// Keeps the ratio on the side of 1 that the exact test chose.
double ratio_for(bool right, double ratio) {
  if (right) return ratio < 1 ? ratio : 1;
  return ratio < max_error_ratio ? std::max(ratio, 1.000001) : max_error_ratio;
}

double all_or_nothing(bool right) { return right ? 0 : max_error_ratio; }

// Slack multiplies the whole bound, of which the output's rounding is a part.
double with_slack(double bound, double rounding, double slack) {
  if (std::isnan(bound)) return HUGE_VAL;
  return slack == 1 ? bound : std::max(0.0, slack * (bound + rounding) - rounding);
}

double float_ratio(const Bounded& expected, double got, DType dtype, double slack) {
  // A dtype without infinities holds its largest value in their place.
  const double value =
      std::isinf(expected.value) ? round_to(dtype, expected.value) : expected.value;
  if (got == value || (expected.may_overflow && !std::isfinite(got))) return 0;
  if (std::isnan(got) || !std::isfinite(value)) {
    return all_or_nothing(std::isnan(got) && std::isnan(value));
  }
  const double rounding = half_ulp(dtype, value);
  // A rounding among f32's subnormals errs by up to their spacing, whatever the value.
  const double underflow = expected.bound > 0 ? 0x1p-149 : 0;
  const double bound = with_slack(expected.bound + underflow, rounding, slack);
  if (got == 0 && std::abs(value) - bound < float_format(dtype).min_normal) return 0;
  const bool right = round_to(dtype, value - bound) <= got && got <= round_to(dtype, value + bound);
  if (std::isinf(got)) return all_or_nothing(right);
  return ratio_for(right, std::abs(got - value) / (bound + rounding));
}

// In steps, before the final rounding.
double room_for(const Bounded& expected, const TensorType& type, int64_t index,
                const Tolerance& tolerance) {
  const bool fixed_point = tolerance.requantizes && is_quantized(type.dtype);
  const double bound = std::isinf(expected.value) ? 0 : expected.bound / type.scale_at(index);
  return with_slack(bound + (fixed_point ? requantization_room : 0), 0.5, tolerance.slack);
}

double integer_ratio(const Bounded& expected, const Tensor& actual, int64_t index,
                     const Tolerance& tolerance) {
  const TensorType& type = actual.type();
  const auto min = static_cast<double>(integer_range(type.dtype).min);
  const auto max = static_cast<double>(integer_range(type.dtype).max);
  const double got = actual.stored(index);
  const double zero_point = type.zero_point_at(index);
  if (got > max) return max_error_ratio;  // a bool other than 0 or 1
  if (std::isnan(expected.value)) return all_or_nothing(tolerance.requantizes || got == zero_point);
  if (expected.may_overflow && (got == min || got == max || got == zero_point)) return 0;

  const double steps = expected.value / type.scale_at(index);
  const double room = room_for(expected, type, index, tolerance);
  const auto stored = [&](double whole) { return std::clamp(whole + zero_point, min, max); };
  const bool right = room == 0 ? got == stored(std::rint(steps))
                               : stored(std::ceil(steps - room - 0.5)) <= got &&
                                     got <= stored(std::floor(steps + room + 0.5));
  return ratio_for(right, std::abs(got - stored(steps)) / (room + 0.5));
}

}  // namespace

double half_ulp(DType dtype, double value) {
  const FloatFormat format = float_format(dtype);
  constexpr uint64_t exponent_bits = uint64_t{0x7ff} << 52;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & exponent_bits);
  return std::max(binade, format.min_normal) * format.unit;
}

double in_steps(const TensorType& type, int64_t index, double value) {
  return value / type.scale_at(index) + type.zero_point_at(index);
}

double error_ratio(const Bounded& expected, const Tensor& actual, int64_t index,
                   const Tolerance& tolerance) {
  if (expected.ignored) return 0;
  if (is_float(actual.dtype())) {
    return float_ratio(expected, actual.stored(index), actual.dtype(), tolerance.slack);
  }
  if (expected.stored) return all_or_nothing(actual.integer(index) == *expected.stored);
  return integer_ratio(expected, actual, index, tolerance);
}

bool lies_between(const Bounded& first, const Bounded& second, const Tensor& actual,
                  int64_t index) {
  if (first.stored || second.stored || !std::isfinite(first.value + second.value)) return false;
  const double got = actual.real(index);
  return std::min(first.value, second.value) <= got && got <= std::max(first.value, second.value);
}

std::string describe_mismatch(const Bounded& expected, const Tensor& actual, int64_t index,
                              const Tolerance& tolerance) {
  const TensorType& type = actual.type();
  if (is_float(type.dtype)) {
    const std::string values = fmt::format(
        "got {}, expected {:.9g}", static_cast<float>(actual.stored(index)), expected.value);
    if (!std::isfinite(expected.value) || expected.bound == 0) return values;
    const double bound = tolerance.slack * (expected.bound + half_ulp(type.dtype, expected.value));
    return fmt::format("{} ± {:.2g}", values, bound);
  }
  if (expected.stored) {
    return fmt::format("got {}, expected {}", actual.integer(index), *expected.stored);
  }
  return fmt::format("got {}, expected {:.7g} ± {:.2g}", actual.integer(index),
                     in_steps(type, index, expected.value),
                     room_for(expected, type, index, tolerance) + 0.5);
}

}  // namespace assay
