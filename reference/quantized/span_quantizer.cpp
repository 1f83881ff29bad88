#include "reference/quantized/span_quantizer.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace assay {
namespace {

constexpr double top_symmetric = 127;
constexpr double top_unsigned = 255;

}  // namespace

SpanQuantizer::SpanQuantizer(std::span<const double> values, const ActivationRule& rule)
    : has_zero_point_(rule.has_zero_point) {
  double least = 0;
  double greatest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) state_ = State::undefined;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  width_ = greatest - least;
  const double scale =
      has_zero_point_ ? width_ / top_unsigned : std::max(greatest, -least) / top_symmetric;
  has_exact_scale_ = scale == 0 || is_power_of_two(scale);
  scale_ = divisor_ = {scale, scale};
  if (rule.scale != ActivationRule::Scale::f32) {
    const double error = scale_roundings * f32_unit * scale;
    scale_ = {round_to(DType::f16, scale - error), round_to(DType::f16, scale + error)};
    if (rule.scale == ActivationRule::Scale::f16_before_codes) divisor_ = scale_;
  }

  if (std::isinf(scale_.high) || (has_zero_point_ && width_ > FLT_MAX)) state_ = State::undefined;
  if (state_ == State::undefined) return;
  if (divisor_.low < 2 * FLT_MIN) state_ = State::vanishing;
  if (width_ == 0) state_ = State::zeros;
  if (state_ != State::usual || !has_zero_point_) return;
  const Choice zero_point = rounded(-least);
  zero_point_ = {std::clamp(zero_point.low, 0.0, top_unsigned),
                 std::clamp(zero_point.high, 0.0, top_unsigned)};
}

// The quotient has the scale's error, and that of a reciprocal and a product. A zero point may be
// added before it is rounded.
Choice SpanQuantizer::rounded(double value) const {
  const double one = value / divisor_.low;
  const double other = divisor_.low == divisor_.high ? one : value / divisor_.high;
  const double of_zero_point = has_zero_point_ ? 2 * top_unsigned : 0;
  const double error =
      f32_unit * ((scale_roundings + divide_error) * std::abs(one) + of_zero_point);
  return {std::ceil(std::min(one, other) - error - 0.5),
          std::floor(std::max(one, other) + error + 0.5)};
}

Choice SpanQuantizer::steps(double value) const {
  const Choice steps = rounded(value);
  if (has_zero_point_) return steps;
  return {std::clamp(steps.low, -top_symmetric, top_symmetric),
          std::clamp(steps.high, -top_symmetric, top_symmetric)};
}

Choice SpanQuantizer::dequantized(double value) const {
  Choice code = steps(value);
  if (has_zero_point_) {
    code = {std::clamp(code.low, -zero_point_.high, top_unsigned - zero_point_.high),
            std::clamp(code.high, -zero_point_.low, top_unsigned - zero_point_.low)};
  }
  return {std::min(code.low * scale_.low, code.low * scale_.high),
          std::max(code.high * scale_.low, code.high * scale_.high)};
}

}  // namespace assay
