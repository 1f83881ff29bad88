#include "reference/quantized/activation_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/parts.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

using Quantity = ActivationRows::Quantity;
using State = SpanQuantizer::State;

double quantity_of(double value, Quantity quantity, const SpanQuantizer& quantizer,
                   bool has_zero_point) {
  if (quantizer.state() != State::usual) {
    // Whatever its code, a value is within 256 steps of 0.
    const bool is_in_doubt = quantity != Quantity::value && quantizer.state() == State::vanishing;
    return is_in_doubt ? 2.1 * quantizer.width() : 0;
  }
  if (quantity == Quantity::f16_reach) {
    const Choice code = quantizer.steps(value);
    const double scale = std::max(quantizer.scale().high, float_format(DType::f16).min_normal);
    return (code.low + code.high) / 2 * scale;
  }
  const auto [low, high] = quantizer.dequantized(value);
  if (quantity == Quantity::value) return (low + high) / 2;
  if (quantity == Quantity::doubt) return (high - low) / 2;
  // Codes are stored with or without a sign, and the zero point moves by 128 with them.
  const double zero_point = quantizer.zero_point().high;
  const double largest_zero_point = has_zero_point ? std::max(zero_point, 128 - zero_point) : 0;
  return std::max(-low, high) + 2 * largest_zero_point * quantizer.scale().high;
}

}  // namespace

ActivationRows::ActivationRows(const Tensor& x, std::vector<int64_t> rows,
                               std::optional<ActivationRule> rule)
    : x_(x), rows_(std::move(rows)), rule_(rule), depth_(x.shape().back()) {
  if (rule)
    span_ = rule->span == ActivationRule::whole_row ? std::max<int64_t>(depth_, 1) : rule->span;
  std::vector<double> values(depth_);
  for (const int64_t row : rows_) {
    read_reals(x, row * depth_, values);
    Summary& summary = summaries_.emplace_back();
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      summary.magnitude += std::abs(value);
      summary.squares += value * value;
      summary.largest = std::max(summary.largest, std::abs(value));
    }
    if (!rule) continue;
    for (int64_t first = 0; first < depth_; first += span_) {
      add_span(std::span(values).subspan(first, std::min(span_, depth_ - first)), summary);
    }
  }
}

void ActivationRows::add_span(std::span<const double> values, Summary& summary) {
  const SpanQuantizer& quantizer = quantizers_.emplace_back(values, *rule_);
  if (quantizer.state() == State::undefined) summary.is_undefined = true;
  summary.has_exact_scales = summary.has_exact_scales && quantizer.has_exact_scale();
  has_doubts_ = has_doubts_ || std::ranges::any_of(values, [&](double value) {
                  return quantity_of(value, Quantity::doubt, quantizer, rule_->has_zero_point) > 0;
                });
}

void ActivationRows::read(int64_t row, int64_t first, Quantity quantity,
                          std::span<double> values) const {
  read_reals(x_, rows_[row] * depth_ + first, values);
  if (!rule_) return;
  const SpanQuantizer* const of_row = &quantizers_[row * parts_of(depth_, span_)];
  for (double& value : values) {
    value = quantity_of(value, quantity, of_row[first++ / span_], rule_->has_zero_point);
  }
}

LineReader ActivationRows::lines(Quantity quantity) const {
  return [this, quantity](Range rows, Range depth, std::span<double> values) {
    for (int64_t row = 0; row < rows.count; ++row) {
      read(rows.first + row, depth.first, quantity, values.subspan(row * depth.count, depth.count));
    }
  };
}

}  // namespace assay
