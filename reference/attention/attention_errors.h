// The error analysis of attention: from products to scores, weights and outputs.
#pragma once

#include <assay/op.h>

#include <optional>
#include <vector>

namespace assay {

double largest_finite(const Tensor& tensor);

// A query as a kernel multiplies it: quantized, if it follows an ActivationRule.
struct QueryRow {
  QueryRow(const Call& call, int64_t query);

  std::vector<double> values;
  // Under a rule: what each element may add to a product's error, for a key of ones.
  std::vector<double> errors;
  bool is_undefined = false;  // as the codes of a NaN are
};

// From the products of a query and a key to their score.
class ScoreRule {
 public:
  explicit ScoreRule(const Call& call);

  // `of_query` is the error that QueryRow::errors give the sum.
  Bounded operator()(const Sum& products, double of_query = 0) const;

 private:
  Bounded scaled_product(const Sum& products, double of_query) const;
  Bounded capped(const Bounded& score) const;

  Arithmetic arithmetic_;
  double scale_;
  double softcap_;
  double block_scale_error_;
  // Of operands that are cut: their relative error together, and what their range does.
  double cut_error_ = 0;
  double flushed_product_ = 0;
  bool cut_may_overflow_ = false;
};

// What the values of one column, each times its key's weight, add up to.
struct WeightedValues {
  double total = 0;
  double magnitude = 0;
  double of_weights = 0;  // the error that the weights' own errors cause
  double largest = 0;     // of the values
};

// Of one query, for the keys that its position lets it see.
struct QueryScores {
  std::vector<Bounded> scores;
  std::vector<double> biases = {};  // empty without a mask
  std::optional<double> sink = {};
  // Whether the score of some other key may not be finite.
  bool others_are_unsure = false;
  bool is_undefined = false;
};

// The probabilities that one query gives to those keys.
class AttentionWeights {
 public:
  AttentionWeights(const Call& call, const QueryScores& query);

  Bounded output(const WeightedValues& sum) const;

  std::vector<double> values;
  std::vector<double> bounds;

 private:
  FloatFormat format_;
  std::optional<FloatFormat> cut_;
  bool has_block_values_;
  double additions_ = 0;
  double storage_error_ = 0;
  bool unsure_;
  bool unbounded_;
};

}  // namespace assay
