#include "reference/quantized/coded_product.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "framework/op/block.h"

namespace assay {
namespace {

using Quantity = ActivationRows::Quantity;

// Of a weight: its two scales, its code and its offset.
constexpr double decoding_roundings = 3;
// No code of a weight or an activation is larger.
constexpr double largest_code = 256;

// What the errors of a group's sum in f16 are relative to. Among subnormals they stop shrinking
// with the sum, or with the scale.
double size_of_sum(std::span<const double> group, bool has_exact_scale) {
  double sum = 0;
  double largest = 0;
  for (const double value : group) {
    sum += value;
    largest = std::max(largest, std::abs(value));
  }
  const double min_normal = float_format(DType::f16).min_normal;
  const bool stores_scale_exactly = has_exact_scale && largest > 127 * min_normal;
  if (largest == 0 || (stores_scale_exactly && round_to(DType::f16, sum) == sum)) return 0;
  return std::max(std::abs(sum), min_normal);
}

// That size for each group, in the place of its first value. Groups start where reads do.
LineReader sizes_of_sums(const ActivationRows& x, int64_t group) {
  return [&x, group](Range rows, Range depth, std::span<double> values) {
    x.lines(Quantity::f16_reach)(rows, depth, values);
    for (int64_t first = 0; first < std::ssize(values); first += group) {
      const std::span<double> own = values.subspan(first, group);
      const int64_t row = rows.first + first / depth.count;
      const double size = size_of_sum(own, x.summary(row).has_exact_scales);
      std::ranges::fill(own, 0);
      own.front() = size;
    }
  };
}

// Of activations that may have either of two codes.
Bounded error_of_ties(const Sum::Totals& doubts) {
  // Three times their root sum of squares, so that a single one is no bias.
  return {.bound = doubts.magnitude, .rms = 3 * std::sqrt(doubts.squares), .rms_multiple = 3};
}

// The sum that an offset is multiplied by is rounded to f16, and may have the unrounded scale.
Bounded error_of_group_sums(const Sum::Totals& terms, const ActivationRows::Summary& row) {
  constexpr double longest_group = 32;
  const FloatFormat f16 = float_format(DType::f16);
  return {.bound = 2 * f16.unit * terms.magnitude,
          .rms = 2 * f16.unit * std::sqrt(terms.squares),
          .may_overflow = longest_group * row.largest > f16.max,
          .rms_multiple = 8};
}

// Of weights that pass through a narrower float so many times, and may be flushed there.
Bounded error_of_narrowing(const Sum::Totals& terms, const ActivationRows::Summary& row,
                           const FloatFormat& format, double roundings) {
  const double relative = roundings * format.unit;
  return {.bound = relative * terms.magnitude + format.min_normal * row.magnitude,
          .rms = relative * std::sqrt(terms.squares) + format.min_normal * std::sqrt(row.squares),
          .may_overflow = row.largest > format.max,
          .rms_multiple = 8};
}

std::vector<int64_t> numbers_in(Range range) {
  std::vector<int64_t> numbers(range.count);
  std::iota(numbers.begin(), numbers.end(), range.first);
  return numbers;
}

}  // namespace

std::string coded_product_bound() {
  return "On coded weights a term counts as |x|·(|scale·code| + |offset|), since kernels sum those "
         "parts apart, and there are K/8 + 3 more terms, for the offsets and the decoding. "
         "Quantized activations are replayed: either code is allowed only near a tie, the scale "
         "adds 12 terms, and a row with a NaN or an infinity is not compared.";
}

ContractWords coded_product_words() {
  ContractWords words = product_words();
  words.rounding_points.push_back(RoundingPoint::weights);
  words.activations = true;
  return words;
}

CodedSums::CodedSums(const ActivationRows& x, const CodedWeights& w, Range lines,
                     const Arithmetic& arithmetic, std::optional<FloatFormat> operands)
    : x_(x),
      arithmetic_(arithmetic),
      operands_(operands),
      values_(x.lines(Quantity::value), {0, x.count()}, w.values, lines, x.depth()) {
  const auto multiply = [&](const LineReader& left, const LineReader& right) {
    return ProductSums(left, {0, x.count()}, right, lines, x.depth());
  };
  const std::optional<ActivationRule>& rule = arithmetic.shortcuts.activations;
  if (w.parts || rule) parts_ = multiply(x.lines(Quantity::parts), w.parts ? w.parts : w.values);
  if (x.has_doubts()) doubts_ = multiply(x.lines(Quantity::doubt), w.values);
  if (w.offsets && rule && rule->scale != ActivationRule::Scale::f32) {
    offset_terms_ = multiply(sizes_of_sums(x, w.offset_group), w.offsets);
  }
}

Sum::Totals CodedSums::terms_at(int64_t row, int64_t column) const {
  Sum::Totals terms = values_.at(row, column);
  if (!parts_) return terms;
  const Sum::Totals parts = parts_->at(row, column);
  terms.magnitude = parts.magnitude;
  terms.squares = parts.squares;
  terms.integers = terms.integers && parts.integers && x_.summary(row).has_exact_scales;
  terms.zeros = parts.zeros;

  // An offset and a zero point for each group of at least 16.
  const int64_t rounded_terms = terms.count - (arithmetic_.sparse ? terms.zeros : 0);
  const double of_scale = arithmetic_.shortcuts.activations ? SpanQuantizer::scale_roundings : 0;
  terms.count += rounded_terms / 8 + static_cast<int64_t>(decoding_roundings + of_scale);
  return terms;
}

Bounded CodedSums::error_at(int64_t row, int64_t column, const Sum::Totals& terms) const {
  const ActivationRows::Summary& summary = x_.summary(row);
  const Shortcuts& shortcuts = arithmetic_.shortcuts;
  Bounded error;
  if (doubts_) error = error_of_ties(doubts_->at(row, column));
  if (offset_terms_) {
    error = with_error(error, error_of_group_sums(offset_terms_->at(row, column), summary));
  }
  // The operands of a turn are so simple that every float holds them.
  const bool is_narrowed = !arithmetic_.sparse || !terms.integers;
  if (is_narrowed && shortcuts.rounds(RoundingPoint::weights)) {
    const FloatFormat format = float_format(shortcuts.rounded_dtype);
    error = with_error(error, error_of_narrowing(terms, summary, format, decoding_roundings));
  }
  // Two truncations, and their product.
  if (is_narrowed && operands_)
    error = with_error(error, error_of_narrowing(terms, summary, *operands_, 4.1));
  if (!parts_) return error;

  // Codes may be summed before they are scaled, and their parts cancel.
  const FloatFormat f32 = float_format(DType::f32);
  const bool may_overflow = !std::isfinite(terms.total) ||
                            terms.magnitude > arithmetic_.format.max ||
                            largest_code * summary.magnitude > f32.max;
  error.may_overflow = error.may_overflow || may_overflow;
  if (terms.integers) return error;
  // A scale, or a product of two, may be flushed before it meets the codes.
  const double flushed = f32.min_normal * largest_code *
                         (summary.magnitude + largest_code * static_cast<double>(terms.count));
  return with_error(error, {.bound = flushed, .rms = flushed, .rms_multiple = 1});
}

Bounded CodedSums::at(int64_t row, int64_t column, const Epilogue& finish, int64_t channel) const {
  if (x_.summary(row).is_undefined) return {.ignored = true};
  const Sum::Totals terms = terms_at(row, column);
  return finish(Sum(arithmetic_, terms), channel, error_at(row, column, terms));
}

// It keeps a few sums of the row that it is in.
Oracle CodedLayer::oracle() const {
  struct Kept {
    int64_t row = -1;
    int64_t first_channel = -1;
    std::optional<ActivationRows> x = {};
    std::optional<CodedSums> sums = {};
  };
  return [layer = std::make_shared<const CodedLayer>(*this), kept = std::make_shared<Kept>()](
             size_t, int64_t index) {
    constexpr int64_t width = 8;
    const Call& call = layer->call;
    const int64_t channels = call.outputs[0].shape.back();
    const int64_t row = index / channels;
    const int64_t channel = index % channels;
    const int64_t first = channel / width * width;
    if (row != kept->row) {
      kept->x.emplace(call.inputs[0], std::vector{row}, call.arithmetic.shortcuts.activations);
    }
    if (row != kept->row || first != kept->first_channel) {
      const Range lines{first, std::min(width, channels - first)};
      kept->sums.emplace(*kept->x, layer->weights, lines, call.arithmetic, layer->operands);
    }
    kept->row = row;
    kept->first_channel = first;
    return kept->sums->at(0, channel - first, layer->finish, channel);
  };
}

BlockOracle CodedLayer::blocks() const {
  const int64_t channels = call.outputs[0].shape.back();
  const Tiles tiles(1, call.outputs[0].size() / channels, channels);
  const auto compute = [=, layer = *this](int64_t number, Block& block) {
    const Tiles::Tile tile = tiles[number];
    const Arithmetic& arithmetic = layer.call.arithmetic;
    const ActivationRows x(layer.call.inputs[0], numbers_in(tile.rows),
                           arithmetic.shortcuts.activations);
    const CodedSums sums(x, layer.weights, tile.columns, arithmetic, layer.operands);
    place(block, {.first = tile.rows.first * channels + tile.columns.first,
                  .rows = tile.rows.count,
                  .length = tile.columns.count,
                  .stride = channels});
    set_elements(block, [&](int64_t row, int64_t column) {
      return sums.at(row, column, layer.finish, tile.columns.first + column);
    });
  };
  return {tiles.count(), compute};
}

}  // namespace assay
