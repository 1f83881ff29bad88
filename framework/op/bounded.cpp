#include <assay/bounded.h>

namespace assay {

Bounded Sum::result() const {
  const FloatFormat& format = arithmetic_.format;
  const auto count = static_cast<double>(count_);
  if (arithmetic_.exact_sums && integers_ && magnitude_ <= 1 / format.unit) return {total_};

  // Each term and each partial sum may also be flushed to zero.
  const double flushed = 2 * count * format.min_normal;
  Bounded sum{total_, count * format.unit * magnitude_ + flushed};

  // The largest partial sum gathers all the terms of one sign.
  const double one_sided = (magnitude_ + std::abs(finite_total_)) / 2;
  sum.may_overflow = one_sided * (1 + count * format.unit) > format.max;

  // Partial sums of zero-mean terms stay near the root of their squares, and their roundings add
  // like a random walk. A total far above that shows terms with a mean, where a sum may drift.
  const double total_squared = finite_total_ * finite_total_;
  if (total_squared <= 36 * squares_) {
    sum.rms = format.unit * std::sqrt(count * (squares_ + total_squared)) +
              std::sqrt(count) * format.min_normal;
  }
  return sum;
}

}  // namespace assay
