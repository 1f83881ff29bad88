#include "neon/attention/running_softmax.h"

#include "neon/gemm/vectors.h"
#include "neon/normalization/half_rows.h"
#include "neon/vector/functions.h"

namespace assay::neon {
namespace {

using Sixteen = Quartet<float32x4_t>;
constexpr int64_t step_floats = 16;

// Replaces each step x by change(x).
template <typename Change>
void change_row(float* row, int64_t count, Change change) {
  const auto* from = reinterpret_cast<const std::byte*>(row);
  auto* to = reinterpret_cast<std::byte*>(row);
  order_memory();
  for (uint64_t left = static_cast<uint64_t>(count + step_floats - 1) / step_floats; left != 0;
       --left) {
    Sixteen changed = change(take_quartet<0, float32x4_t>(from, sizeof(Sixteen)));
    put_from<0>(to, sizeof(Sixteen), changed.val);
  }
  order_memory();
}

void multiply_row(float* row, int64_t count, float factor) {
  change_row(row, count, [=](Sixteen x) { return x * factor; });
}

float32x4_t larger(float32x4_t a, float32x4_t b) { return vmaxq_f32(a, b); }
float larger(float a, float b) { return vgetq_lane_f32(larger(splat(a), splat(b)), 0); }

void pad_row(float* end, float value) {
  unroll<4>([&](int i) { store4(end + 4 * i, splat(value)); });
}

// What is subtracted from the logits. While all are hidden, their weights must be 0 and not NaN.
float shift_for(float largest) { return largest == -infinity ? 0 : largest; }

float weight_of(float logit, float shift) {
  return vgetq_lane_f32(exp_nonpositive(splat(logit - shift)), 0);
}

// Makes the total and the sums relative to a new largest logit.
void raise_to(float top, RunningSoftmax& softmax, float* sums, int64_t width) {
  if (top != softmax.largest && softmax.total != 0) {
    const float decay = weight_of(softmax.largest, shift_for(top));
    multiply_row(sums, width, decay);
    softmax.total *= decay;
  }
  softmax.largest = top;
}

}  // namespace

[[gnu::flatten]] void scale_scores(float* scores, int64_t count, float scale, float cap) {
  if (cap == 0) return multiply_row(scores, count, scale);
  const float factor = scale / cap;
  const auto capped = [=](float32x4_t x) { return tanh(x * factor) * cap; };
  change_row(scores, count, [=](Sixteen x) { return lanewise(capped, x); });
}

[[gnu::flatten]] void RunningSoftmax::take(float* scores, int64_t count, float scale, float* sums,
                                           int64_t width) {
  pad_row(scores + count, scores[0]);
  float32x4_t highest = splat(largest);
  change_row(scores, count, [&](Sixteen x) {
    Sixteen logits = x * scale;
    const auto& [a, b, c, d] = logits.val;
    highest = larger(highest, larger(larger(a, b), larger(c, d)));
    return logits;
  });
  const float top = vmaxvq_f32(highest);
  const float shift = shift_for(top);

  pad_row(scores + count, -infinity);
  float32x4_t of_tile = splat(0);
  change_row(scores, count, [&](Sixteen x) {
    Sixteen weights = exp_nonpositive(x - shift);
    const auto& [a, b, c, d] = weights.val;
    of_tile += (a + b) + (c + d);
    return weights;
  });
  raise_to(top, *this, sums, width);
  total += vaddvq_f32(of_tile);
}

[[gnu::flatten]] void RunningSoftmax::take(Half* scores, int64_t count, float scale, float* sums,
                                           int64_t width) {
  const float top = larger(largest, largest_half_logit(scores, count, scale));
  raise_to(top, *this, sums, width);
  total += half_exponentials(scores, scores, count, scale, shift_for(top));
}

[[gnu::flatten]] void RunningSoftmax::absorb(const RunningSoftmax& other, const float* other_sums,
                                             float* sums, int64_t width) {
  const float top = larger(largest, other.largest);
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
  change_row(sums, width, [=](Sixteen x) {
    return lanewise([=](float32x4_t sum) { return sum / divisor; }, x);
  });
}

}  // namespace assay::neon
