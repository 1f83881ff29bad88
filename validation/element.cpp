#include "validation/element.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/results/results.h"
#include "framework/tensor/float_rounding.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

// A ratio under this is right however its own computation rounds.
constexpr double clearly_inside = 0.99;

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

bool is_between(double value, double one, double other) {
  return std::min(one, other) <= value && value <= std::max(one, other);
}

}  // namespace

OutputElement element_at(const Tensor& output, int64_t index) {
  return {.stored = output.stored(index),
          .integer = is_float(output.dtype()) ? 0 : output.integer(index),
          .scale = output.type().scale_at(index),
          .zero_point = static_cast<double>(output.type().zero_point_at(index))};
}

void read_elements(const Tensor& output, int64_t first, std::span<OutputElement> elements) {
  const TensorType& type = output.type();
  const bool fits_a_double = integer_range(type.dtype).max < int64_t{1} << 53;
  if (!fits_a_double || type.quantization.per_channel()) {
    for (OutputElement& element : elements) element = element_at(output, first++);
    return;
  }
  const bool has_integers = !is_float(type.dtype);
  const double scale = type.scale_at(0);
  const double zero_point = type.zero_point_at(0);
  std::array<double, 256> buffer;
  for (size_t done = 0; done < elements.size(); done += buffer.size()) {
    const auto stored = std::span(buffer).first(std::min(buffer.size(), elements.size() - done));
    read_stored(output, first + static_cast<int64_t>(done), stored);
    for (size_t i = 0; i < stored.size(); ++i) {
      const int64_t integer = has_integers ? static_cast<int64_t>(stored[i]) : 0;
      elements[done + i] = {stored[i], integer, scale, zero_point};
    }
  }
}

ElementRule::ElementRule(DType dtype, const Tolerance& tolerance)
    : dtype_(dtype),
      info_(&info_of(dtype)),
      tolerance_(tolerance),
      min_(static_cast<double>(info_->range.min)),
      max_(static_cast<double>(info_->range.max)),
      fixed_room_(tolerance.requantizes && is_quantized(dtype) ? requantization_room : 0) {}

// In real values. Integers are exact under any contract.
double ElementRule::declared_error(const Bounded& expected, const OutputElement& got) const {
  if (is_quantized(dtype_)) return std::max(tolerance_.ulps * got.scale, tolerance_.absolute);
  if (!is_float(dtype_)) return 0;
  return std::max(tolerance_.ulps * 2 * half_ulp(info_->format, expected.value),
                  tolerance_.absolute);
}

// Before the output's rounding, for a finite value.
double ElementRule::float_bound(const Bounded& expected) const {
  // A rounding among f32's subnormals errs by up to their spacing, whatever the value.
  const double underflow = expected.bound > 0 ? 0x1p-149 : 0;
  const double rounding = half_ulp(info_->format, expected.value);
  const double derived = with_slack(expected.bound + underflow, rounding, tolerance_.slack);
  return tolerance_.declares_errors() ? std::max(derived, declared_error(expected, {})) : derived;
}

// A declared error may be the same in every element, and must not count as a bias.
Bounded ElementRule::for_statistics(Bounded expected, const OutputElement& got) const {
  if (std::isfinite(expected.value)) {
    expected.rms = std::max(expected.rms, 3 * declared_error(expected, got));
  }
  return expected;
}

// The worst case of a long sum is far above anything that random terms lead to.
double ElementRule::likely_bound(const Bounded& expected) const {
  if (!tolerance_.statistical || expected.rms_multiple == 0) return expected.bound;
  return std::min(expected.bound, expected.rms_multiple * expected.rms);
}

Bounded ElementRule::with_likely_bound(Bounded expected) const {
  expected.bound = likely_bound(expected);
  return expected;
}

double ElementRule::float_ratio(const Bounded& expected, double got) const {
  // A dtype without infinities holds its largest value in their place.
  const double value =
      std::isinf(expected.value) ? round_float(*info_, expected.value) : expected.value;
  if (got == value) return 0;
  if (expected.may_overflow && !(std::abs(got) < round_float(*info_, HUGE_VAL))) return 0;
  if (std::isnan(got) || !std::isfinite(value)) {
    return all_or_nothing(std::isnan(got) && std::isnan(value));
  }
  const double rounding = half_ulp(info_->format, value);
  const double bound = float_bound({value, expected.bound});
  const bool may_flush = std::abs(value) - bound < info_->format.min_normal;
  if (may_flush && got == 0) return 0;

  const double error = std::abs(got - value);
  const double ratio = error / (bound + rounding);
  if (error < std::max(bound, rounding)) return ratio;  // which spares two roundings
  const bool right =
      round_float(*info_, value - bound) <= got && got <= round_float(*info_, value + bound);
  if (std::isinf(got)) return all_or_nothing(right);
  if (!right && may_flush && is_between(got, 0, value)) return 0;
  return ratio_for(right, ratio);
}

// In steps, before the final rounding.
double ElementRule::room_for(const Bounded& expected, const OutputElement& got) const {
  const double bound = std::isinf(expected.value) ? 0 : expected.bound / got.scale;
  const double derived = with_slack(bound + fixed_room_, 0.5, tolerance_.slack);
  if (!tolerance_.declares_errors()) return derived;
  return std::max(derived, declared_error(expected, got) / got.scale);
}

double ElementRule::integer_ratio(const Bounded& expected, const OutputElement& got) const {
  if (got.stored > max_) return max_error_ratio;  // a bool other than 0 or 1
  const bool is_zero = got.stored == got.zero_point;
  if (std::isnan(expected.value)) return all_or_nothing(tolerance_.requantizes || is_zero);
  if (expected.may_overflow && (got.stored == min_ || got.stored == max_ || is_zero)) return 0;

  const double steps = expected.value / got.scale;
  const double room = room_for(expected, got);
  const auto stored = [&](double whole) {
    return std::min(std::max(whole + got.zero_point, min_), max_);
  };
  const double ratio = std::abs(got.stored - stored(steps)) / (room + 0.5);
  // A value far past the range has much room, but around itself and not around the range's end.
  const double ratio_to_true_value = std::abs(got.stored - got.zero_point - steps) / (room + 0.5);
  if (ratio_to_true_value < clearly_inside || got.stored == stored(steps)) return ratio;
  const bool right = room == 0 ? got.stored == stored(std::rint(steps))
                               : stored(std::ceil(steps - room - 0.5)) <= got.stored &&
                                     got.stored <= stored(std::floor(steps + room + 0.5));
  return ratio_for(right, right || ratio > 1 ? ratio : ratio_to_true_value);
}

double ElementRule::ratio_within_limits(const Bounded& expected, const OutputElement& got) const {
  if (is_float(dtype_)) return float_ratio(expected, got.stored);
  if (!expected.stored) return integer_ratio(expected, got);
  if (got.integer == *expected.stored) return 0;
  const double error = std::abs(got.stored - static_cast<double>(*expected.stored)) * got.scale;
  const double declared = declared_error(expected, got);
  return declared > 0 ? ratio_for(error <= declared, error / declared) : max_error_ratio;
}

// An element may pass a limit only as far as the limit itself is rounded.
[[gnu::noinline]] double ElementRule::ratio_to_limit(double limit, const OutputElement& got) const {
  const ElementRule without_slack(dtype_, {.requantizes = tolerance_.requantizes});
  return without_slack.ratio_within_limits({limit, 0x1p-23 * std::abs(limit)}, got);
}

double ElementRule::error_ratio(const Bounded& expected, const OutputElement& got) const {
  if (expected.ignored) return 0;
  const double ratio = ratio_within_limits(expected, got);
  if (ratio > 1) return ratio;
  if (likely_bound(expected) < expected.bound) {
    const double to_likely = ratio_within_limits(with_likely_bound(expected), got);
    if (to_likely > 1) return to_likely;
  }
  const double real = got.real();
  if (!(real < expected.low || real > expected.high)) return ratio;
  const double to_limit = ratio_to_limit(real < expected.low ? expected.low : expected.high, got);
  return to_limit > 1 ? to_limit : ratio;
}

// A copy of the rule stays in registers, and the usual element of each kind has a loop of its own.
[[gnu::flatten]] void ElementRule::error_ratios(std::span<const Bounded> expected,
                                                std::span<const OutputElement> got,
                                                std::span<double> ratios) const {
  const ElementRule rule = *this;
  if (!is_quantized(dtype_) || tolerance_.slack != 1 || tolerance_.declares_errors()) {
    for (size_t i = 0; i < expected.size(); ++i) ratios[i] = rule.error_ratio(expected[i], got[i]);
    return;
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const Bounded& answer = expected[i];
    // In real values, which spares two divisions.
    const double error = std::abs(got[i].real() - answer.value);
    const double rounding = (rule.fixed_room_ + 0.5) * got[i].scale;
    const bool is_plain =
        !answer.stored && !answer.ignored && answer.low == -INFINITY && answer.high == INFINITY;
    const bool is_inside = error < clearly_inside * (rule.likely_bound(answer) + rounding);
    ratios[i] = is_plain && is_inside ? error / (answer.bound + rounding)
                                      : rule.error_ratio(answer, got[i]);
  }
}

std::string ElementRule::describe_mismatch(Bounded expected, const OutputElement& got) const {
  if (ratio_within_limits(expected, got) <= 1) expected = with_likely_bound(expected);
  const bool only_passes_a_limit = ratio_within_limits(expected, got) <= 1;
  const char* const remark = only_passes_a_limit ? " and within the clamp" : "";
  if (is_float(dtype_)) {
    const std::string values =
        fmt::format("got {}, expected {:.9g}", static_cast<float>(got.stored), expected.value);
    const bool is_exact = expected.bound == 0 && !tolerance_.declares_errors();
    if (!std::isfinite(expected.value) || is_exact) return values + remark;
    const double rounding = half_ulp(info_->format, expected.value);
    return fmt::format("{} ± {:.2g}{}", values, float_bound(expected) + rounding, remark);
  }
  if (expected.stored) return fmt::format("got {}, expected {}", got.integer, *expected.stored);
  return fmt::format("got {}, expected {:.7g} ± {:.2g}{}", got.integer,
                     got.in_steps(expected.value), room_for(expected, got) + 0.5, remark);
}

bool lies_between(const Bounded& first, const Bounded& second, const OutputElement& got) {
  if (first.stored || second.stored || !std::isfinite(first.value + second.value)) return false;
  return is_between(got.real(), first.value, second.value);
}

std::string position_text(const Shape& shape, int64_t index) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return fmt::format("[{}]", fmt::join(coordinates, ","));
}

}  // namespace assay
