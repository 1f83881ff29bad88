// The error analysis of attention: from products to scores, weights and outputs.
#pragma once

#include <assay/op.h>

#include <span>
#include <vector>

namespace assay {

// From the products of a query and a key to their score.
class ScoreRule {
 public:
  explicit ScoreRule(const Call& call);

  Bounded operator()(const Sum& products) const;

 private:
  Arithmetic arithmetic_;
  double scale_;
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

// The probabilities that one query gives to the keys that it sees.
class AttentionWeights {
 public:
  // `scores` are those of all keys, the visible ones first.
  AttentionWeights(const Call& call, std::span<const Bounded> scores, int64_t visible);

  Bounded output(const WeightedValues& sum) const;

  std::vector<double> values;
  std::vector<double> bounds;

 private:
  FloatFormat format_;
  std::optional<FloatFormat> cut_;
  double additions_ = 0;
  double storage_error_ = 0;
  bool unsure_ = false;
  bool unbounded_ = false;
};

}  // namespace assay
