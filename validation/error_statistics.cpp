#include "validation/error_statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// In units of the error's expected size, under which correct rounding has an RMS of 0.58 at most.
std::optional<double> float_error(const Bounded& expected, const Tensor& actual, int64_t index) {
  const double error = actual.stored(index) - expected.value;
  const bool may_flush =
      std::abs(expected.value) - expected.bound < float_format(actual.dtype()).min_normal &&
      actual.stored(index) == 0;
  if (expected.rms == 0 || !std::isfinite(error) || may_flush) return std::nullopt;
  const double rounding = half_ulp(actual.dtype(), expected.value);
  return error / std::sqrt(expected.rms * expected.rms + rounding * rounding);
}

// In steps from the nearest value. Near a tie either neighbour is right, however often chosen.
std::optional<double> quantized_error(const Bounded& expected, const Tensor& actual,
                                      int64_t index) {
  const double steps = in_steps(actual.type(), index, expected.value);
  const double nearest = std::rint(steps);
  const IntegerRange range = integer_range(actual.dtype());
  const bool clear = std::abs(steps - nearest) < 0.5 - requantization_room &&
                     static_cast<double>(range.min) < nearest &&
                     nearest < static_cast<double>(range.max);
  if (!clear || expected.rms == 0) return std::nullopt;
  const double spread = std::max(1.0, 2 * expected.rms / actual.type().scale_at(index));
  return (actual.stored(index) - nearest) / spread;
}

}  // namespace

void ErrorStatistics::add(const Bounded& expected, const Tensor& actual, int64_t index) {
  if (expected.ignored || expected.stored || expected.may_overflow) return;
  in_steps_ = !is_float(actual.dtype());
  const std::optional<double> error =
      in_steps_ ? quantized_error(expected, actual, index) : float_error(expected, actual, index);
  if (!error) return;
  // One unlucky element must not decide a test that is about the many.
  errors_.push_back(
      {expected.value, actual.stored(index), std::clamp(*error / tolerance_.slack, -12.0, 12.0)});
}

std::optional<ErrorStatistics::Excess> ErrorStatistics::excess() const {
  if (!excess_of(errors_)) return std::nullopt;
  // Equal elements, such as those on a clamp, repeat one rounding and are no further evidence.
  std::vector<Error> distinct = errors_;
  std::ranges::sort(distinct);
  const auto same = [](const Error& one, const Error& other) {
    return one.value == other.value && one.stored == other.stored;
  };
  distinct.erase(std::unique(distinct.begin(), distinct.end(), same), distinct.end());
  return excess_of(distinct);
}

std::optional<ErrorStatistics::Excess> ErrorStatistics::excess_of(
    const std::vector<Error>& errors) const {
  if (errors.empty()) return std::nullopt;
  double sum = 0;
  double outward_sum = 0;  // errors away from zero count as positive
  double squares = 0;
  for (const Error& error : errors) {
    sum += error.size;
    outward_sum += error.value < 0 ? -error.size : error.size;
    squares += error.size * error.size;
  }
  const auto count = static_cast<double>(errors.size());
  const double chance = 1 / std::sqrt(count);
  const double rms = std::sqrt(squares / count);
  const double rms_limit = 1.5 + 6 * chance;
  if (rms > rms_limit) {
    return Excess{
        rms / rms_limit,
        fmt::format("each element is within its worst case, but the RMS error is at least "
                    "{:.2g} times what rounding explains; are the operands or the "
                    "accumulator narrower than declared?",
                    rms)};
  }
  // Truncation has a mean of half a step, or of one half-ulp.
  const double bias = std::max(std::abs(sum), std::abs(outward_sum)) / count;
  const double bias_limit = (in_steps_ ? 0.25 : 0.6) + 4 * chance;
  if (bias <= bias_limit) return std::nullopt;
  return Excess{bias / bias_limit,
                fmt::format("each element is within its worst case, but the errors are biased, by "
                            "{:.2g} {} on average; is a result truncated instead of rounded?",
                            bias, in_steps_ ? "steps" : "times their expected size")};
}

}  // namespace assay
