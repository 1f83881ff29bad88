#include "neon/attention/running_softmax.h"

#include "neon/gemm/vectors.h"
#include "neon/vector/functions.h"

namespace assay::neon {
namespace {

constexpr int64_t step_floats = 16;

// Replaces each vector x by change(x, i), where i tells the four vectors of a step apart.
template <typename Change>
void change_row(float* row, int64_t count, Change change) {
  for (const float* const end = row + count; row < end; advance(row, step_floats)) {
    float32x4_t x[4];
    load_vectors(row, x);
    unroll<4>([&](int i) { store4(row + 4 * i, change(x[i], i)); });
  }
}

void pad_row(float* end, float value) {
  unroll<4>([&](int i) { store4(end + 4 * i, splat(value)); });
}

// What is subtracted from the logits. While all are hidden, their weights must be 0 and not NaN.
float shift_for(float largest) { return largest == -infinity ? 0 : largest; }

float weight_of(float logit, float shift) {
  return vgetq_lane_f32(exp_nonpositive(splat(logit - shift)), 0);
}

}  // namespace

[[gnu::flatten]] void scale_scores(float* scores, int64_t count, float scale, float cap) {
  if (cap == 0) return change_row(scores, count, [&](float32x4_t x, int) { return x * scale; });
  const float factor = scale / cap;
  change_row(scores, count, [&](float32x4_t x, int) { return tanh(x * factor) * cap; });
}

[[gnu::flatten]] void RunningSoftmax::take(float* scores, int64_t count, float scale, float* sums,
                                           int64_t width) {
  pad_row(scores + count, scores[0]);
  float32x4_t highest[2] = {splat(largest), splat(largest)};
  change_row(scores, count, [&](float32x4_t x, int i) {
    highest[i % 2] = vmaxq_f32(highest[i % 2], x * scale);
    return x * scale;
  });
  const float top = vmaxvq_f32(vmaxq_f32(highest[0], highest[1]));
  const float shift = shift_for(top);

  pad_row(scores + count, -infinity);
  float32x4_t weights[2] = {splat(0), splat(0)};
  change_row(scores, count, [&](float32x4_t x, int i) {
    const float32x4_t weight = exp_nonpositive(x - shift);
    weights[i % 2] += weight;
    return weight;
  });
  if (top != largest && total != 0) {
    const float decay = weight_of(largest, shift);
    change_row(sums, width, [&](float32x4_t x, int) { return x * decay; });
    total *= decay;
  }
  largest = top;
  total += vaddvq_f32(weights[0] + weights[1]);
}

[[gnu::flatten]] void RunningSoftmax::absorb(const RunningSoftmax& other, const float* other_sums,
                                             float* sums, int64_t width) {
  const float top = vgetq_lane_f32(vmaxq_f32(splat(largest), splat(other.largest)), 0);
  const float own_share = weight_of(largest, shift_for(top));
  const float other_share = weight_of(other.largest, shift_for(top));
  for (int64_t i = 0; i < width; i += 4) {
    store4(sums + i, vfmaq_n_f32(load4(sums + i) * own_share, load4(other_sums + i), other_share));
  }
  largest = top;
  total = __builtin_fmaf(other.total, other_share, total * own_share);
}

[[gnu::flatten]] void RunningSoftmax::normalize(float* sums, int64_t width) const {
  const float32x4_t divisor = splat(total);
  change_row(sums, width, [&](float32x4_t x, int) { return x / divisor; });
}

}  // namespace assay::neon
