#include <assay/bounded.h>
#include <assay/rounding.h>

namespace assay {

namespace {

// How many times its expected size one error may be, where the terms are random and zero-mean.
// docs/checking.md derives both parts.
float rms_multiple(const FloatFormat& accumulator, double count) {
  constexpr double of_random_walk = 8;
  // Matrix units truncate an f32 sum after each few terms, and those errors do not cancel.
  const bool may_truncate = accumulator.unit <= f32_unit;
  const double of_truncation = may_truncate ? std::sqrt(count) : 0;
  return static_cast<float>(of_random_walk + of_truncation);
}

}  // namespace

Bounded Sum::result() const {
  const FloatFormat& format = arithmetic_.format;
  const auto count = static_cast<double>(terms_.count);
  const bool fits = terms_.integers && terms_.magnitude <= 1 / format.unit;
  if (arithmetic_.exact_sums && fits) return {terms_.total};

  // Each term and each partial sum may also be flushed to zero.
  const double flushed = 2 * count * format.min_normal;
  Bounded sum{terms_.total, count * format.unit * terms_.magnitude + flushed};

  // The largest partial sum gathers all the terms of one sign.
  const double one_sided = (terms_.magnitude + std::abs(terms_.finite_total)) / 2;
  sum.may_overflow = one_sided * (1 + count * format.unit) > format.max;

  // Partial sums of zero-mean terms stay near the root of their squares, and their roundings add
  // like a random walk. A total far above that shows terms with a mean, where a sum may drift.
  const double total_squared = terms_.finite_total * terms_.finite_total;
  if (total_squared <= 36 * terms_.squares) {
    sum.rms = format.unit * std::sqrt(count * (terms_.squares + total_squared)) +
              std::sqrt(count) * format.min_normal;
    sum.rms_multiple = rms_multiple(format, count);
  }
  return sum;
}

}  // namespace assay
