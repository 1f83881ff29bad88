#include "reference/attention_errors.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "reference/distribution.h"
#include "reference/interval.h"

namespace assay {
namespace {

// Truncation errs by twice what rounding does.
double cut_unit(const FloatFormat& cut) { return 2 * cut.unit; }

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.real(i);
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

// A weight may be rounded to fewer bits, and flushed, for the second product.
double storage_error(const Bounded& weight, double unit, double min_normal) {
  const bool may_be_flushed = lowest(weight) < min_normal;
  return highest(weight) * (may_be_flushed ? 1 : unit);
}

}  // namespace

// The scale may go on q or k before the cut, so the cut cannot be replayed as a product's is.
ScoreRule::ScoreRule(const Call& call)
    : arithmetic_(call.arithmetic), scale_(call.params.real("scale")) {
  const std::optional<FloatFormat>& cut = arithmetic_.shortcuts.operands;
  if (!cut) return;
  const double growth = std::max(2 * std::abs(scale_), 1.0);  // with log2(e)
  const double largest =
      growth * std::max(largest_finite(call.inputs[0]), largest_finite(call.inputs[1]));
  cut_error_ = cut_unit(*cut) * (2 + cut_unit(*cut));
  flushed_product_ = cut->min_normal * largest;
  cut_may_overflow_ = largest > cut->max;
}

Bounded ScoreRule::operator()(const Sum& products) const {
  const FloatFormat& format = arithmetic_.format;
  const Bounded product = products.result();
  // The scale is rounded, and may be applied to q, to k or to both, so no score is exact.
  constexpr double scale_error = 4;
  const auto count = static_cast<double>(products.rounding_count());
  const double magnitude = std::abs(scale_) * products.magnitude();
  Bounded score{.value = scale_ * product.value,
                .bound = (count + scale_error) * format.unit * magnitude,
                .may_overflow = product.may_overflow || magnitude > format.max};
  if (!arithmetic_.shortcuts.any) return score;

  score.bound += cut_error_ * magnitude + count * flushed_product_;
  score.may_overflow = score.may_overflow || cut_may_overflow_;
  // The product may be rounded, and rounded again once it is scaled.
  const Bounded of_product = rounding_error(RoundingPoint::scores, product, arithmetic_);
  score = with_error(score, scaled(of_product, std::abs(scale_)));
  return with_error(score, rounding_error(RoundingPoint::scores, score, arithmetic_));
}

AttentionWeights::AttentionWeights(const Call& call, std::span<const Bounded> scores,
                                   int64_t visible)
    : format_(call.arithmetic.format), cut_(call.arithmetic.shortcuts.operands) {
  // A mask may be added to a score, and an online form may start from a score of -inf.
  unsure_ = std::ranges::any_of(scores, [](const Bounded& score) {
    return score.may_overflow || !std::isfinite(score.value);
  });
  scores = scores.first(visible);
  const Distribution distribution(scores, call.arithmetic);
  const DType dtype = call.inputs[0].dtype();
  const FloatFormat storage = float_format(dtype);
  values.reserve(visible);
  bounds.reserve(visible);
  for (const Bounded& score : scores) {
    unbounded_ = unbounded_ || score.may_overflow || score.value == INFINITY;
    const Bounded weight = distribution.probability(score);
    unsure_ = unsure_ || weight.may_overflow;
    values.push_back(weight.value);
    if (distribution.is_absent(score)) {
      bounds.push_back(0x1p-48);
      continue;
    }
    double of_storage = 0;
    if (dtype != DType::f32) of_storage += storage_error(weight, storage.unit, storage.min_normal);
    if (cut_) of_storage += storage_error(weight, cut_unit(*cut_), cut_->min_normal);
    storage_error_ += of_storage;
    bounds.push_back(weight.bound + of_storage);
    ++additions_;
  }
}

Bounded AttentionWeights::output(const WeightedValues& sum) const {
  const auto count = static_cast<double>(values.size());
  const double of_sum = additions_ * (format_.unit * sum.magnitude + 2 * format_.min_normal);
  // The sum may be divided by that of the rounded weights, which moves it as a whole.
  const double of_division = storage_error_ * std::abs(sum.total);
  const double of_values = cut_ ? cut_unit(*cut_) * sum.magnitude + cut_->min_normal : 0;
  // Before that division each weight may be as large as 1.
  const bool may_overflow = count * sum.largest > format_.max || (cut_ && sum.largest > cut_->max);
  return {.value = sum.total,
          .bound = std::isfinite(sum.total) ? sum.of_weights + of_sum + of_division + of_values : 0,
          .may_overflow = unsure_ || may_overflow,
          .ignored = unbounded_};
}

}  // namespace assay
