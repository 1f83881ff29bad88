// What a mask does to the logits of a softmax. masked_softmax and masked_attention share it.
#pragma once

#include <assay/op.h>

#include <cmath>
#include <span>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

// A mask is bool or a float, and broadcasts to `whole`.
void require_mask(const TensorType& mask, const Shape& whole);

inline constexpr double hiding_bias = -HUGE_VAL;

// A mask as what it adds to each logit: false is `hiding_bias`, and true is 0.
class Mask {
 public:
  Mask(const Tensor& tensor, const Shape& whole);

  double bias(int64_t index) const;
  // From `first` on, within one row of the last axis.
  std::vector<double> biases(int64_t first, int64_t count) const;

 private:
  double bias_of(double element) const;

  const Tensor* tensor_;
  View view_;
};

// A hidden logit is -inf, whatever its score.
Bounded with_bias(const Bounded& score, double bias, const Arithmetic& arithmetic);

// Tells the logits that are so far below the largest that no format holds their exponentials.
// Such a one adds nothing to the sum, and may overflow to -inf without harm.
class VanishingTest {
 public:
  explicit VanishingTest(std::span<const Bounded> logits);

  bool operator()(const Bounded& logit) const { return logit.value + logit.bound <= level_; }

 private:
  double level_ = -HUGE_VAL;
};

}  // namespace assay
