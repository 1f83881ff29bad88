#include "reference/attention/distribution.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "reference/interval.h"

namespace assay {
namespace {

// How often a running maximum changes.
template <typename Logits>
double new_maxima(const Logits& logits) {
  double count = 0;
  double top = -HUGE_VAL;
  for (const Bounded& logit : logits) {
    if (!(logit.value > top)) continue;
    top = logit.value;
    ++count;
  }
  return count;
}

// Of a value, and of both ends of its interval.
struct Exponentials {
  double exact;
  double least;
  double greatest;
};

Exponentials exponentials_of(const Bounded& x) {
  const double exact = std::exp(x.value);
  if (!(x.bound < 0x1p-13 && std::isnormal(exact))) {
    return {.exact = exact, .least = std::exp(lowest(x)), .greatest = std::exp(highest(x))};
  }
  // For so small a bound, the series' later terms are below a double's precision.
  const double square = x.bound * x.bound;
  const double even_terms = 1 + square / 2;
  const double odd_terms = x.bound * (1 + square * (1.0 / 6));
  return {.exact = exact,
          .least = exact * (even_terms - odd_terms),
          .greatest = exact * (even_terms + odd_terms)};
}

}  // namespace

Distribution::Distribution(std::span<const Bounded> logits, const Arithmetic& arithmetic)
    : format_(arithmetic.format),
      sparse_(arithmetic.sparse),
      of_exp_(excess_error(Function::exp, arithmetic)),
      of_log_(excess_error(Function::log, arithmetic)),
      of_division_(excess_error(Function::divide, arithmetic)) {
  if (arithmetic.shortcuts.rounds(RoundingPoint::exponentials)) {
    const FloatFormat rounded = float_format(arithmetic.shortcuts.rounded_dtype);
    of_exp_ += rounded.unit / (1 - rounded.unit) / format_.unit;
    least_kept_ = rounded.min_normal;
  }
  for (const Bounded& logit : logits) {
    has_nan_ = has_nan_ || std::isnan(logit.value);
    // The logit may be scaled to base 2 before the shift.
    const bool huge =
        std::isfinite(logit.value) && std::abs(logit.value) * std::numbers::log2e > format_.max;
    may_overflow_ = may_overflow_ || huge || logit.may_overflow;
    if (logit.value > top_.value) top_ = logit;
  }
  has_nan_ = has_nan_ || top_.value == -INFINITY;
  has_infinity_ = top_.value == INFINITY;
  // A fused shift leaves the rounding error of the scaled maximum in every exponent. That cancels
  // in a quotient, unless the exponentials leave their range.
  const double fused_offset = std::max(top_.bound, rounded(top_.value, 2, arithmetic).bound);
  const double largest_offset = std::log(format_.max) / 2;
  may_overflow_ = may_overflow_ || fused_offset > largest_offset;
  if (top_.bound == 0) common_offset_ = std::min(fused_offset, largest_offset);

  for (const Bounded& logit : logits) {
    const auto [exact, least, greatest] = exponentials_of(shifted(logit));
    total_ += exact;
    // Among the subnormals of a declared rounding, an exponential may vanish or double.
    const bool is_kept = !(least < least_kept_);
    least_total_ += is_kept ? least : 0;
    greatest_total_ += is_kept ? greatest : 2 * greatest;
  }
  const double share = drift(logits, arithmetic) * format_.unit;
  least_total_ *= std::max(0.0, 1 - share);
  greatest_total_ *= 1 + share;
  // An exponential is 2^n times a number between 1/2 and 2; either may be flushed, or n clamped.
  flushed_ = 4 * format_.min_normal * std::exp(common_offset_) + least_kept_ / total_;
}

double Distribution::drift(std::span<const Bounded> logits, const Arithmetic& arithmetic) const {
  auto additions = static_cast<double>(logits.size());
  // An online sum is rescaled at each new maximum, from whichever end it starts, and at each level
  // where lanes merge.
  const double rescales = std::max(new_maxima(logits), new_maxima(std::views::reverse(logits))) +
                          std::log2(additions + 1);
  double rounding_rescales = rescales;
  if (sparse_) {
    // Adding a term errs by no more than that term, which may itself have been rounded up.
    additions = 0;
    for (const Bounded& each : logits) {
      additions += std::fmin(1, 2 * std::exp(highest(each) - lowest(top_)) / format_.unit);
    }
    // The terms that equal the maximum are rescaled only by exp(0).
    const auto at_the_top = std::ranges::count(logits, top_.value, &Bounded::value);
    rounding_rescales = 1 + rescales * std::max(0.0, 1 - at_the_top / total_);
  }
  constexpr double rescale_error = 2 * ulp::exp + multiply_error;
  const double of_rescales =
      rounding_rescales * rescale_error + rescales * excess_error(Function::exp, arithmetic);
  return additions * add_error + of_rescales + divide_error + of_division_;
}

bool Distribution::is_absent(const Bounded& logit) const {
  constexpr double gap = 40;
  return sparse_ && highest(logit) < lowest(top_) - gap;
}

Bounded Distribution::shifted(const Bounded& logit) const {
  const double value = logit.value - top_.value;
  if (!std::isfinite(value)) return {value};
  // The difference is rounded, and so are beta, log2(e) and their products with it.
  const double argument_error = 4 * (std::abs(value) + common_offset_);
  const double exponential_error = argument_error + 2 * ulp::exp + of_exp_;
  return {value, logit.bound + top_.bound + exponential_error * format_.unit};
}

Bounded Distribution::probability(Bounded logit) const {
  logit = shifted(logit);
  if (has_nan_ || std::isnan(logit.value)) return {NAN};
  // Beside +inf, inf - inf makes the sum NaN. An online form that branches gives the limit, 0.
  if (has_infinity_) return {.value = 0, .may_overflow = true};
  const auto [exact, least, greatest] = exponentials_of(logit);
  const double value = exact / total_;
  const double low = least / greatest_total_;
  // No term is above the sum that it is part of, whatever the errors of both.
  const double quotient_error =
      2 * (ulp::exp + of_exp_) + multiply_error + divide_error + of_division_;
  const double ceiling = 1 + quotient_error * format_.unit + 2 * logit.bound;
  const double high =
      greatest == 0 ? 0 : std::fmin(greatest / least_total_, std::min(ceiling, 2.0));
  return {.value = value,
          .bound = std::max(high - value, value - low) + flushed_,
          .may_overflow = may_overflow_};
}

Bounded Distribution::log_probability(Bounded logit) const {
  logit = shifted(logit);
  if (has_nan_ || std::isnan(logit.value)) return {NAN};
  if (has_infinity_) return {.value = -INFINITY, .may_overflow = true};
  const double log_total = std::log(total_);
  const double spread = std::log(std::max(greatest_total_ / total_, total_ / least_total_));
  const double rounding = (log_error + of_log_ + add_error) * format_.unit * log_total;
  return {.value = logit.value - log_total,
          .bound = logit.bound + spread + rounding,
          .may_overflow = may_overflow_ || std::abs(logit.value) > format_.max / 2};
}

}  // namespace assay
