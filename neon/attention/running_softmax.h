// The softmax between the two products of attention. Any row has room for 16 more floats, which
// may be overwritten.
#pragma once

#include <cstdint>

#include "neon/vector/lanes.h"

namespace assay::neon {

// Replaces each score by scale * score, or with a cap by cap * tanh(scale * score / cap).
void scale_scores(float* scores, int64_t count, float scale, float cap);

// One query's softmax, which takes its logits a tile at a time. Each member function also takes
// the query's weighted sums of the values so far, and keeps them relative to `largest`.
struct RunningSoftmax {
  float largest;
  float total;  // of the exponentials of the logits less `largest`

  // Replaces each score by the weight of the logit scale * score. There is at least one.
  void take(float* scores, int64_t count, float scale, float* sums, int64_t width);
  // The same in f16 arithmetic, which needs the fp16 extension.
  void take(Half* scores, int64_t count, float scale, float* sums, int64_t width);
  // Joins the same query's softmax over other keys.
  void absorb(const RunningSoftmax& other, const float* other_sums, float* sums, int64_t width);
  void normalize(float* sums, int64_t width) const;
};

}  // namespace assay::neon
