// The sum at the heart of a product, a reduction, a norm or a softmax.
#pragma once

#include "tests/score/contracts/rounding.h"
#include "tests/score/score.h"

namespace score::contracts {

enum class Parts : uint8_t {
  // As in split-K: each part is stored, and a second pass adds them up in f32.
  independent,
  // Each part is added to a total that is stored in between.
  running_total,
  // Each part goes on from the stored total, as with a blocked depth and beta = 1.
  resumed,
};

struct Summation {
  // After each addition, and each product.
  Rounding accumulator = whole;
  // Terms are dealt to this many accumulators, which are added in a tree.
  int lanes = 1;

  // A split sum has `part_count` parts, or parts of `part_length` terms.
  int64_t part_count = 1;
  int64_t part_length = 0;
  Parts parts = Parts::independent;
  Rounding partials = whole;

  // Before the bias or the division.
  Rounding result = whole;

  // The fault: in a sum of 2,000 terms or more, the one at position 1,234 is left out.
  bool loses_a_term = false;

  float operator()(std::span<const float> terms) const;
};

Summation losing_a_term(Summation summation);

}  // namespace score::contracts
