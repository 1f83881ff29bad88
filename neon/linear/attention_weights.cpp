#include "neon/linear/attention_weights.h"

#include <algorithm>

#include "neon/gemm/vectors.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/functions.h"

namespace assay::neon {
namespace {

// Replaces each vector x by change(x, i), where i tells the four vectors of a step apart.
template <typename Change>
void change_row(float* row, int64_t count, Change change) {
  for (const float* const end = row + count; row < end; row += 16) {
    unroll<4>([&](int i) { store4(row + 4 * i, change(load4(row + 4 * i), i)); });
  }
}

}  // namespace

[[gnu::flatten]] float scores_to_weights(float* scores, int64_t count, float scale) {
  float* const end = scores + count;
  float* const padded_end = scores + round_up(count, 16);

  std::fill(end, padded_end, scores[0]);
  float32x4_t largest[2] = {splat(-__builtin_inff()), splat(-__builtin_inff())};
  change_row(scores, count, [&](float32x4_t x, int i) {
    largest[i % 2] = vmaxq_f32(largest[i % 2], x * scale);
    return x * scale;
  });
  const float32x4_t shift = splat(vmaxvq_f32(vmaxq_f32(largest[0], largest[1])));

  std::fill(end, padded_end, -__builtin_inff());
  float32x4_t sums[2] = {splat(0), splat(0)};
  change_row(scores, count, [&](float32x4_t x, int i) {
    const float32x4_t weight = exp_nonpositive(x - shift);
    sums[i % 2] += weight;
    return weight;
  });
  return vaddvq_f32(sums[0] + sums[1]);
}

[[gnu::flatten]] void scale_scores(float* scores, int64_t count, float scale, float cap) {
  if (cap == 0) return multiply_row(scores, count, scale);
  const float factor = scale / cap;
  change_row(scores, count, [&](float32x4_t x, int) { return tanh(x * factor) * cap; });
}

[[gnu::flatten]] float RunningSoftmax::take(float* logits, int64_t count) {
  std::fill(logits + count, logits + round_up(count, 16), -infinity);
  float32x4_t highest[2] = {splat(largest), splat(largest)};
  change_row(logits, count, [&](float32x4_t x, int i) {
    highest[i % 2] = vmaxq_f32(highest[i % 2], x);
    return x;
  });
  const float top = vmaxvq_f32(vmaxq_f32(highest[0], highest[1]));
  // While every logit is hidden, their weights must be 0 and not NaN.
  const float32x4_t shift = splat(top == -infinity ? 0 : top);

  float32x4_t sums[2] = {splat(0), splat(0)};
  change_row(logits, count, [&](float32x4_t x, int i) {
    const float32x4_t weight = exp_nonpositive(x - shift);
    sums[i % 2] += weight;
    return weight;
  });
  const float decay = vgetq_lane_f32(exp_nonpositive(splat(largest) - shift), 0);
  largest = top;
  total = total * decay + vaddvq_f32(sums[0] + sums[1]);
  return decay;
}

[[gnu::flatten]] void multiply_row(float* row, int64_t count, float factor) {
  change_row(row, count, [&](float32x4_t x, int) { return x * factor; });
}

[[gnu::flatten]] void divide_row(float* row, int64_t count, float divisor) {
  change_row(row, count, [&](float32x4_t x, int) { return x / divisor; });
}

}  // namespace assay::neon
