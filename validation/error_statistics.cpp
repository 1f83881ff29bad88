#include "validation/error_statistics.h"

#include <assay/fill.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "framework/support/parts.h"
#include "framework/tensor/float_rounding.h"

namespace assay {
namespace {

constexpr int64_t tile_elements = 64;
constexpr double fixed_point_one = 256;

// In units of the error's expected size, under which correct rounding has an RMS of 0.58 at most.
std::optional<double> float_error(const Bounded& expected, double got, const FloatFormat& format) {
  double error = got - expected.value;
  if (!std::isfinite(error)) return std::nullopt;
  // A flush explains as much of an error as the least normal number, and no more.
  const bool may_be_flushed = got == 0 || std::abs(got) < std::abs(expected.value);
  if (may_be_flushed && std::abs(got) < format.min_normal) {
    if (std::abs(error) < format.min_normal) return std::nullopt;
    error -= std::copysign(format.min_normal, error);
  }
  const double rounding = half_ulp(format, expected.value);
  return error / std::sqrt(expected.rms * expected.rms + rounding * rounding);
}

// In steps from the nearest value. Near a tie either neighbour is right, however often chosen.
std::optional<double> quantized_error(const Bounded& expected, const OutputElement& got,
                                      const IntegerRange& range) {
  const double steps = got.in_steps(expected.value);
  const double nearest = std::rint(steps);
  const bool clear = std::abs(steps - nearest) < 0.5 - requantization_room &&
                     static_cast<double>(range.min) < nearest &&
                     nearest < static_cast<double>(range.max);
  if (!clear) return std::nullopt;
  const double spread = std::max(1.0, 2 * expected.rms / got.scale);
  return (got.stored - nearest) / spread;
}

uint64_t hash_of(double value, double stored) {
  // Adding 0 makes one number of both zeros.
  const uint64_t of_value = Random(std::bit_cast<uint64_t>(value + 0.0)).bits();
  return Random(of_value ^ std::bit_cast<uint64_t>(stored + 0.0)).bits();
}

}  // namespace

void ErrorStatistics::Totals::add(const Error& error) {
  ++count;
  sum += error.size;
  outward_sum += error.of_negative_value ? -error.size : error.size;
  squares += error.size * error.size;
}

ErrorStatistics::ErrorStatistics(DType dtype, double slack, Counting counting)
    : info_(&info_of(dtype)), in_steps_(!is_float(dtype)), slack_(slack), counting_(counting) {}

void ErrorStatistics::add(const Bounded& expected, const OutputElement& got) {
  if (expected.rms == 0 || expected.ignored || expected.stored || expected.may_overflow) return;
  const std::optional<double> size = in_steps_ ? quantized_error(expected, got, info_->range)
                                               : float_error(expected, got.stored, info_->format);
  if (!size) return;
  // One unlucky element must not decide a test that is about the many.
  const Error error{std::clamp(*size / slack_, -12.0, 12.0), expected.value < 0};
  if (counting_ == Counting::every_element) {
    totals_.add(error);
  } else {
    add_distinct(hash_of(expected.value, got.stored), error);
  }
}

void ErrorStatistics::add_distinct(uint64_t hash, const Error& error) {
  constexpr size_t most_kept = 1 << 16;
  if (distinct_.size() == most_kept && hash > distinct_.rbegin()->first) return;
  Error& kept = distinct_.try_emplace(hash, error).first->second;
  // Of equal elements the same one counts, whichever thread comes first.
  if (std::abs(error.size) < std::abs(kept.size)) kept = error;
  if (distinct_.size() > most_kept) distinct_.erase(std::prev(distinct_.end()));
}

void ErrorStatistics::merge(const ErrorStatistics& other) {
  totals_.count += other.totals_.count;
  totals_.sum += other.totals_.sum;
  totals_.outward_sum += other.totals_.outward_sum;
  totals_.squares += other.totals_.squares;
  for (const auto& [hash, error] : other.distinct_) add_distinct(hash, error);
}

std::optional<Excess> ErrorStatistics::excess() const {
  Totals totals = totals_;
  for (const auto& [hash, error] : distinct_) totals.add(error);
  if (totals.count == 0) return std::nullopt;
  const double chance = 1 / std::sqrt(totals.count);
  const double rms = std::sqrt(totals.squares / totals.count);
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
  const double bias = std::max(std::abs(totals.sum), std::abs(totals.outward_sum)) / totals.count;
  const double bias_limit = (in_steps_ ? 0.25 : 0.6) + 4 * chance;
  if (bias <= bias_limit) return std::nullopt;
  return Excess{bias / bias_limit,
                fmt::format("each element is within its worst case, but the errors are biased, by "
                            "{:.2g} {} on average; is a result truncated instead of rounded?",
                            bias, in_steps_ ? "steps" : "times their expected size")};
}

TileErrors::TileErrors(const TensorType& output, double slack)
    : shape_(output.shape),
      format_(float_format(output.dtype)),
      slack_(slack),
      row_length_(output.shape.empty() ? 1 : std::max<int64_t>(output.shape.back(), 1)) {
  // Square, unless the output is too thin.
  const int64_t rows = output.size() / row_length_;
  const int64_t usual_height = tile_elements / std::min<int64_t>(row_length_, 8);
  tile_height_ = std::clamp<int64_t>(rows, 1, usual_height);
  tile_width_ = tile_elements / tile_height_;
  tiles_across_ = parts_of(row_length_, tile_width_);
  squares_ = std::vector<std::atomic<uint16_t>>(parts_of(rows, tile_height_) * tiles_across_);
}

void TileErrors::add(const Bounded& expected, const OutputElement& got, int64_t index) {
  if (expected.rms_multiple == 0 || expected.ignored) return;
  const double of_output = half_ulp(format_, expected.value) + format_.min_normal;
  const double size = (std::abs(got.stored - expected.value) / slack_ - of_output) / expected.rms;
  if (!std::isfinite(size) || size <= 0) return;
  constexpr double largest_counted = 1.5;
  const double counted = std::min(size, largest_counted);
  const int64_t tile =
      index / row_length_ / tile_height_ * tiles_across_ + index % row_length_ / tile_width_;
  squares_[tile].fetch_add(static_cast<uint16_t>(fixed_point_one * counted * counted),
                           std::memory_order_relaxed);
}

std::optional<Excess> TileErrors::excess() const {
  // Rounding to nearest gives a tile 7 at most on average, and this with a chance under 2^-50.
  constexpr double limit = 28;
  const auto worst =
      std::ranges::max_element(squares_, {}, [](const auto& sum) { return sum.load(); });
  if (worst == squares_.end()) return std::nullopt;
  const double squares = worst->load() / fixed_point_one;
  if (squares <= limit) return std::nullopt;
  const int64_t tile = worst - squares_.begin();
  const int64_t corner =
      tile / tiles_across_ * tile_height_ * row_length_ + tile % tiles_across_ * tile_width_;
  return Excess{
      squares / limit,
      fmt::format("each element is within its worst case, but the errors in the {}x{} "
                  "tile at {} are together more than rounding explains; does it lose terms?",
                  tile_height_, std::min(tile_width_, row_length_), position_text(shape_, corner))};
}

}  // namespace assay
