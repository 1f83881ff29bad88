// The softmax between the two products of attention. Rows are padded to whole steps of 16 floats,
// and the padding is overwritten.
#pragma once

#include <cstdint>

namespace assay::neon {

// Replaces each score by exp(scale * score - the largest such product), and returns their sum.
float scores_to_weights(float* scores, int64_t count, float scale);

// Replaces each score by scale * score, or with a cap by cap * tanh(scale * score / cap).
void scale_scores(float* scores, int64_t count, float scale, float cap);

// A softmax that takes its logits a tile at a time.
struct RunningSoftmax {
  float largest;
  float total;  // of the exponentials of the logits less `largest`

  // Replaces each logit by its weight, and returns the factor that the earlier weights shrink by.
  float take(float* logits, int64_t count);
};

void multiply_row(float* row, int64_t count, float factor);
void divide_row(float* row, int64_t count, float divisor);

}  // namespace assay::neon
