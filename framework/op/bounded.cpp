#include <assay/bounded.h>
#include <assay/rounding.h>

#include <algorithm>

namespace assay {

namespace {

// How many times its expected size one error may be, where the terms are random and zero-mean.
// docs/checking.md derives both parts.
constexpr double of_random_walk = 8;

float rms_multiple(const FloatFormat& accumulator, double count) {
  // Matrix units truncate an f32 sum after each few terms, and those errors do not cancel.
  const bool may_truncate = accumulator.unit <= f32_unit;
  const double of_truncation = may_truncate ? std::sqrt(count) : 0;
  return static_cast<float>(of_random_walk + of_truncation);
}

// The largest partial sum gathers all the terms of one sign.
double largest_partial(const Sum::Totals& terms) {
  return (terms.magnitude + std::abs(terms.finite_total)) / 2;
}

}  // namespace

Bounded Sum::in_accumulator() const {
  const FloatFormat& format = format_;
  const auto count = static_cast<double>(rounding_count());
  const bool fits = terms_.integers && terms_.magnitude <= 1 / format.unit;
  if (exact_sums_ && fits) return {terms_.total};

  // Each term and each partial sum may also be flushed to zero.
  const double flushed = 2 * count * format.min_normal;
  Bounded sum{terms_.total, count * format.unit * terms_.magnitude + flushed};
  sum.may_overflow = largest_partial(terms_) * (1 + count * format.unit) > format.max;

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

// Each term is in one part, so the parts' own roundings come to u·Σ|terms|, however many there are.
// A running total is rounded once for each part. It may have 16 parts, or one for every 32 terms:
// with many more it is a narrow accumulator.
Bounded Sum::error_of_partials() const {
  const FloatFormat format = float_format(partials_dtype_);
  if (terms_.integers && terms_.magnitude <= 1 / format.unit) return {};
  const auto count = static_cast<double>(rounding_count());
  const double parts = std::min(count, std::max(16.0, static_cast<double>(terms_.count) / 32));
  const double largest = largest_partial(terms_);
  const double spread = std::sqrt(terms_.squares + terms_.finite_total * terms_.finite_total);
  // A third of what an accumulator gets for as many roundings. Each has a variance of at most u²/3
  // of its square, and the totals have a mean square of at most spread²/3, so that is still their
  // largest RMS. With more, a narrow accumulator would pass the RMS test on all but large outputs.
  const double of_running_total = std::sqrt(parts) / 3;
  return {.bound = format.unit * (terms_.magnitude + parts * largest) +
                   (count + parts) * format.min_normal,
          .rms = format.unit * spread * std::hypot(1, of_running_total) +
                 std::sqrt(count) * format.min_normal,
          .may_overflow = largest * (1 + parts * format.unit) > format.max,
          .rms_multiple = 3 * of_random_walk};
}

Bounded Sum::result() const {
  const Bounded sum = in_accumulator();
  return rounds_partials_ ? with_error(sum, error_of_partials()) : sum;
}

}  // namespace assay
