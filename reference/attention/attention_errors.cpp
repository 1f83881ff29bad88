#include "reference/attention/attention_errors.h"

#include <assay/rounding.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/tensor/stretch.h"
#include "reference/attention/attention_sizes.h"
#include "reference/attention/distribution.h"
#include "reference/attention/masks.h"
#include "reference/interval.h"
#include "reference/quantized/activation_rows.h"

namespace assay {
namespace {

// Truncation errs by twice what rounding does.
double cut_unit(const FloatFormat& cut) { return 2 * cut.unit; }

// A weight may be rounded to fewer bits, and flushed, for the second product.
double storage_error(const Bounded& weight, double unit, double min_normal) {
  const bool may_be_flushed = lowest(weight) < min_normal;
  return highest(weight) * (may_be_flushed ? 1 : unit);
}

std::vector<Bounded> logits_of(const QueryScores& query, const Arithmetic& arithmetic) {
  std::vector<Bounded> logits = query.scores;
  for (size_t key = 0; key < query.biases.size(); ++key) {
    logits[key] = with_bias(logits[key], query.biases[key], arithmetic);
  }
  if (query.sink) logits.push_back(with_bias({0}, *query.sink, arithmetic));
  return logits;
}

}  // namespace

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  std::array<double, 256> buffer;
  for (int64_t first = 0; first < tensor.size(); first += std::ssize(buffer)) {
    const auto values =
        std::span(buffer).first(std::min(std::ssize(buffer), tensor.size() - first));
    read_reals(tensor, first, values);
    for (const double value : values) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
  }
  return largest;
}

QueryRow::QueryRow(const Call& call, int64_t query) : values(call.inputs[0].shape()[3]) {
  const int64_t size = std::ssize(values);
  const std::optional<ActivationRule>& rule = call.arithmetic.shortcuts.activations;
  if (!rule) {
    read_reals(call.inputs[0], query * size, values);
    return;
  }
  using Quantity = ActivationRows::Quantity;
  const ActivationRows row(call.inputs[0], {query}, rule);
  is_undefined = row.summary(0).is_undefined;
  std::vector<double> parts(size);
  errors.resize(size);
  row.lines(Quantity::value)({0, 1}, {0, size}, values);
  row.lines(Quantity::parts)({0, 1}, {0, size}, parts);
  row.lines(Quantity::doubt)({0, 1}, {0, size}, errors);

  const double unit = call.arithmetic.format.unit;
  double of_scale = SpanQuantizer::scale_roundings * unit;
  // A query that is scaled first keeps its codes, but their scale rounds to another f16.
  const bool rounds_anew = rule->scale != ActivationRule::Scale::f32 &&
                           !is_power_of_two(std::abs(call.params.real("scale")));
  if (rounds_anew) of_scale += 2 * float_format(DType::f16).unit;
  for (int64_t i = 0; i < size; ++i) {
    const double of_zero_point = std::max(parts[i] - std::abs(values[i]), 0.0);
    errors[i] += of_scale * std::abs(values[i]) + static_cast<double>(size) * unit * of_zero_point;
  }
}

// The scale may go on q or k before the cut, so the cut cannot be replayed as a product's is.
ScoreRule::ScoreRule(const Call& call)
    : arithmetic_(call.arithmetic),
      scale_(call.params.real("scale")),
      softcap_(AttentionSizes(call).softcap),
      block_scale_error_(is_block(call.inputs[1].dtype()) ? multiply_error : 0) {
  const std::optional<FloatFormat>& cut = arithmetic_.shortcuts.operands;
  if (!cut) return;
  const double growth = std::max(2 * std::abs(scale_), 1.0);  // with log2(e)
  const double largest =
      growth * std::max(largest_finite(call.inputs[0]), largest_finite(call.inputs[1]));
  cut_error_ = cut_unit(*cut) * (2 + cut_unit(*cut));
  flushed_product_ = cut->min_normal * largest;
  cut_may_overflow_ = largest > cut->max;
}

Bounded ScoreRule::operator()(const Sum& products, double of_query) const {
  const Bounded score = scaled_product(products, of_query);
  return softcap_ > 0 ? capped(score) : score;
}

Bounded ScoreRule::scaled_product(const Sum& products, double of_query) const {
  const FloatFormat& format = arithmetic_.format;
  const Bounded product = products.result();
  // The scale is rounded, and may be applied to q, to k or to both, so no score is exact.
  constexpr double scale_error = 4;
  const auto count = static_cast<double>(products.rounding_count());
  const double magnitude = std::abs(scale_) * products.magnitude();
  Bounded score{.value = scale_ * product.value,
                .bound = (count + scale_error + block_scale_error_) * format.unit * magnitude,
                .may_overflow = product.may_overflow || magnitude > format.max};
  if (!arithmetic_.shortcuts.any) return score;

  score.bound += cut_error_ * magnitude + count * flushed_product_ + std::abs(scale_) * of_query;
  score.may_overflow = score.may_overflow || cut_may_overflow_;
  // The product may be rounded, and rounded again once it is scaled.
  const Bounded of_product = rounding_error(RoundingPoint::scores, product, arithmetic_);
  score = with_error(score, scaled(of_product, std::abs(scale_)));
  return with_error(score, rounding_error(RoundingPoint::scores, score, arithmetic_));
}

Bounded ScoreRule::capped(const Bounded& score) const {
  if (std::isnan(score.value)) return score;
  // Some forms of tanh give the limit there, and others NaN.
  if (std::isinf(score.value))
    return {.value = std::copysign(softcap_, score.value), .may_overflow = true};
  if (score.value == 0 && score.bound == 0) return score;

  const double unit = arithmetic_.format.unit;
  const double of_division = divide_error + excess_error(Function::divide, arithmetic_);
  const double x = std::abs(score.value) / softcap_;
  const double x_error = score.bound / softcap_ + of_division * unit * x;
  const double tanh = std::tanh(x);
  // tanh is steeper towards 0.
  const double of_argument = tanh - std::tanh(x - x_error);
  const double of_tanh = (2 * ulp::tanh + excess_error(Function::tanh, arithmetic_)) * tanh;
  // Fused kernels often take 1 - 2 / (e^2x + 1), whose error does not shrink with x.
  const double of_exponential = exp_error(2 * x) + excess_error(Function::exp, arithmetic_);
  const double of_formula =
      (1 - tanh * tanh) / 2 * of_exponential + (1 + tanh) * (add_error + of_division);
  // The cap is rounded, and may be joined with log2(e).
  const double of_cap = 4 * tanh;
  Bounded result{
      .value = std::copysign(softcap_ * tanh, score.value),
      .bound = softcap_ * (of_argument + (std::max(of_tanh, of_formula) + of_cap) * unit),
      .may_overflow = score.may_overflow || x > arithmetic_.format.max};
  // The quotient, its tanh and their product with the cap may each be rounded.
  for (int step = 0; step < 3 && arithmetic_.shortcuts.rounds(RoundingPoint::scores); ++step) {
    const FloatFormat rounded = float_format(arithmetic_.shortcuts.rounded_dtype);
    result.bound +=
        rounded.unit * (std::abs(result.value) + result.bound) + softcap_ * rounded.min_normal;
  }
  return result;
}

AttentionWeights::AttentionWeights(const Call& call, const QueryScores& query)
    : format_(call.arithmetic.format),
      cut_(call.arithmetic.shortcuts.operands),
      has_block_values_(is_block(call.inputs[2].dtype())),
      unsure_(query.others_are_unsure || std::isnan(query.sink.value_or(0))),
      unbounded_(query.is_undefined) {
  const std::vector<Bounded> logits = logits_of(query, call.arithmetic);
  const VanishingTest vanishes(logits);
  const bool is_masked = is_masked_attention(call.params);
  const auto is_dropped = [&](const Bounded& logit) { return is_masked && vanishes(logit); };
  std::vector<Bounded> terms = logits;
  std::erase_if(terms, is_dropped);
  for (const Bounded& logit : terms) {
    unbounded_ = unbounded_ || logit.may_overflow || logit.value == INFINITY;
  }
  // A mask may be added to a score, and an online form may start from a score of -inf.
  for (const Bounded& score : query.scores) {
    unsure_ = unsure_ || score.may_overflow || !std::isfinite(score.value);
  }
  const size_t keys = query.scores.size();
  if (terms.empty()) {
    // The sum of nothing is 0, and a kernel may or may not divide it by 0.
    values = bounds = std::vector<double>(keys);
    unsure_ = true;
    return;
  }

  const Distribution distribution(terms, call.arithmetic);
  const DType dtype = call.inputs[0].dtype();
  const FloatFormat storage = float_format(dtype);
  values.reserve(keys);
  bounds.reserve(keys);
  for (const Bounded& logit : std::span(logits).first(keys)) {
    const Bounded weight = distribution.probability(logit);
    unsure_ = unsure_ || weight.may_overflow;
    values.push_back(is_dropped(logit) ? 0 : weight.value);
    if (distribution.is_absent(logit)) {
      bounds.push_back(0x1p-48);
      continue;
    }
    if (is_dropped(logit)) {
      bounds.push_back(weight.bound);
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
  double of_sum = additions_ * (format_.unit * sum.magnitude + 2 * format_.min_normal);
  if (has_block_values_) {
    // A weight may take a block's scale first, and be rounded or flushed before it meets the codes.
    constexpr double largest_code = 128;
    of_sum += format_.unit * sum.magnitude + additions_ * largest_code * format_.min_normal;
  }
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
