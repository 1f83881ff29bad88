#include "reference/norms/moments.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "reference/interval.h"
#include "reference/norms/roots.h"

namespace assay {
namespace {

// Adds the roundings that a kernel declares before gamma and before beta.
Bounded with_declared_roundings(Bounded y, double gamma, double beta,
                                const Arithmetic& arithmetic) {
  const Bounded weighted{y.value - beta, y.bound};
  if (gamma != 0) {
    const Bounded unweighted = scaled(weighted, 1 / std::abs(gamma));
    const Bounded error = rounding_error(RoundingPoint::normalized, unweighted, arithmetic);
    y = with_error(y, scaled(error, std::abs(gamma)));
  }
  return with_error(y,
                    rounding_error(RoundingPoint::weighted, {weighted.value, y.bound}, arithmetic));
}

// Welford's mean of a few terms is as large as they are, and merging that of many zeros into it
// rounds a difference, a share, their product and a sum. The count of a turn's terms leaves that
// out.
double merging_error(int64_t length, const std::function<double(int64_t)>& element) {
  constexpr double roundings = 4;
  double largest = 0;
  for (int64_t i = 0; i < length; ++i) largest = std::max(largest, std::abs(element(i)));
  return roundings * float_format(DType::f32).unit * largest;
}

}  // namespace

Moments moments_of(int64_t length, const std::function<double(int64_t)>& element, Centre centre,
                   const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  const auto count = static_cast<double>(length);
  Sum sum(arithmetic);
  for (int64_t i = 0; i < length; ++i) sum.add(element(i));
  const auto additions = static_cast<double>(sum.rounding_count());
  // The total, or each update, is divided.
  const double averaging_error = 2 * divide_error + excess_error(Function::divide, arithmetic);
  const double relative = (additions * add_error + averaging_error) * format.unit;
  // A turn's terms are large, so only the result may be flushed.
  const double flushed = (arithmetic.sparse ? 1 : count) * format.min_normal;
  Moments moments;
  if (centre == Centre::mean) {
    moments.mean = {.value = sum.result().value / count,
                    .bound = relative * sum.magnitude() / count + flushed,
                    .may_overflow = sum.result().may_overflow};
    if (arithmetic.sparse) moments.mean.bound += merging_error(length, element);
  }
  double squares = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double deviation = element(i) - moments.mean.value;
    squares += deviation * deviation;
  }
  // An error e in the mean adds e^2 to a two-pass variance, and up to 2 e sigma to Welford's. That
  // is first order in mean/sigma; E[x^2] - E[x]^2 is second order, and does not fit.
  const double variance = squares / count;
  const double shift = moments.mean.bound;
  const double of_mean = shift * (shift + 2 * std::sqrt(variance));
  // A turn's zeros each add the square of a small mean, which may be lost or rounded up.
  const double of_zeros = additions < count ? 3 * moments.mean.value * moments.mean.value : 0;
  const double bound = relative * variance + of_mean + of_zeros;
  moments.variance = {
      .value = variance,
      .bound = bound + flushed,
      .may_overflow = std::isfinite(squares) && 2 * (variance + bound) * count > format.max};
  return moments;
}

Moments moments_of_inexact(int64_t length, const std::function<Bounded(int64_t)>& element,
                           Centre centre, const Arithmetic& arithmetic) {
  const auto true_value = [&](int64_t i) { return element(i).value; };
  Moments moments = moments_of(length, true_value, centre, arithmetic);
  const auto count = static_cast<double>(length);
  double mean_error = 0;
  double mean_squared_error = 0;
  for (int64_t i = 0; i < length; ++i) {
    const Bounded inexact = element(i);
    mean_error += inexact.bound / count;
    mean_squared_error += inexact.bound * inexact.bound / count;
    if (inexact.may_overflow) moments.variance.may_overflow = true;
  }
  if (centre == Centre::mean) moments.mean.bound += mean_error;
  // A deviation is a length, so it moves by no more than the errors' root mean square.
  const double deviation = std::sqrt(highest(moments.variance));
  moments.variance.bound += 2 * deviation * std::sqrt(mean_squared_error) + mean_squared_error;
  return moments;
}

Bounded normalized(const Bounded& element, const Moments& moments, double epsilon, double gamma,
                   double beta, const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  const auto& [mean, variance] = moments;
  const double x = element.value;
  const double scale = gamma / std::sqrt(variance.value + epsilon);
  const double value = (x - mean.value) * scale + beta;
  // A sum that overflows, or a divisor that may be 0, leaves any result possible.
  const double least = std::max(lowest(variance), std::min(variance.value, 0.0)) + epsilon;
  const bool may_vanish = least >= 0 && least < format.min_normal;
  if (mean.may_overflow || variance.may_overflow || may_vanish) {
    return {.value = value, .ignored = true};
  }
  if (std::isnan(value)) return {value};
  if (std::isinf(value) || std::isinf(variance.value)) {
    return {.value = value, .may_overflow = !std::isfinite(scale) || std::isinf(variance.value)};
  }
  const double largest_scale = std::abs(gamma) / std::sqrt(least);
  // The scale may be folded: x * scale + (beta - mean * scale). So its roundings (epsilon, the
  // root, the division and the products) count against x and the mean, not their difference.
  const double roundings = 2 * ulp::sqrt + 2 * ulp::divide + 5;
  const double size = std::abs(x) + std::abs(mean.value);
  const double magnitude = size * largest_scale + std::abs(beta);
  const double of_variance = std::abs(x - mean.value) * (largest_scale - std::abs(scale));
  const double of_mean_and_scale = (mean.bound + roundings * format.unit * size) * largest_scale;
  const double of_element = element.bound * largest_scale;
  const double of_beta = 2 * format.unit * std::abs(beta);
  const double flushed = format.min_normal * (2 + size + largest_scale + 1 / std::sqrt(least));
  Bounded y{.value = value,
            .bound = of_variance + of_mean_and_scale + of_element + of_beta + flushed,
            .may_overflow = 2 * std::max({magnitude, size, largest_scale}) > format.max};
  if (!arithmetic.shortcuts.any) return y;
  // An approximate scale is the same for x and the mean, folded or not.
  y.bound += root_excess(arithmetic) * format.unit * std::abs(x - mean.value) * largest_scale;
  return with_declared_roundings(y, gamma, beta, arithmetic);
}

}  // namespace assay
