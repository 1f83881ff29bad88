// masked_attention and masked_softmax.
#include <algorithm>

#include "tests/score/language/language.h"
#include "tests/score/language/weights.h"

namespace score::language {
namespace {

enum class Attention : uint8_t {
  two_passes,
  online,
  window_one_too_wide,
  window_from_a_tile,
  default_offset_only,
  caps_after_the_mask,
  ignores_sinks,
  sink_of_the_key_head,
  one_mask_for_all_heads,
  float_mask_as_bool,
  finite_hiding,
  cache_scale_of_a_row,
};

Floats mask_values(const Tensor& mask, float hidden = -INFINITY) {
  if (mask.dtype() != ASSAY_BOOL) return load(mask);
  Floats values(mask.size());
  for (int64_t i = 0; i < mask.size(); ++i) values[i] = mask.data<uint8_t>()[i] != 0 ? 0 : hidden;
  return values;
}

Floats cache_values(const Tensor& cache, Attention attention) {
  if (cache.dtype() != ASSAY_Q8_0) return load(cache);
  Weights blocks = unpack(cache, Unpacking::right);
  if (attention == Attention::cache_scale_of_a_row) {
    for (int64_t at = 0; at < std::ssize(blocks.scales); ++at) {
      blocks.scales[at] = blocks.scales[at - at % blocks.groups_in_a_row()];
    }
  }
  return blocks.values();
}

class MaskedAttention {
 public:
  MaskedAttention(const Call& call, Attention attention)
      : call_(call),
        attention_(attention),
        heads_(call.input(0).dim(1)),
        queries_(call.input(0).dim(2)),
        keys_(call.input(1).dim(2)),
        q_(load(call.input(0))),
        k_(cache_values(call.input(1), attention)),
        v_(cache_values(call.input(2), attention)),
        sinks_(optional_input(call, 4)) {
    if (!has_input(call, 3)) return;
    mask_ = mask_values(call.input(3), attention == Attention::finite_hiding ? -1e4F : -INFINITY);
    mask_strides_ = broadcast_strides(call.input(3).shape(), 4);
    if (attention == Attention::one_mask_for_all_heads) mask_strides_[1] = 0;
  }

  // `row` counts the queries of every head and batch.
  void attend(int64_t row, std::span<float> y) const {
    const Floats scores = scores_of(row);
    const float sink = sink_of(row);
    float largest = sink;
    if (attention_ != Attention::online) {
      for (const float score : scores) largest = std::max(largest, score);
    }
    float total = sink == -INFINITY ? 0 : std::exp(sink - largest);
    for (int64_t key = 0; key < keys_; ++key) {
      if (scores[key] == -INFINITY) continue;
      if (scores[key] > largest) {
        const float shrink = std::exp(largest - scores[key]);
        for (float& sum : y) sum *= shrink;
        total *= shrink;
        largest = scores[key];
      }
      const float weight = std::exp(scores[key] - largest);
      const auto value = std::span(v_).subspan((key_head(row) * keys_ + key) * y.size());
      for (size_t i = 0; i < y.size(); ++i) y[i] += weight * value[i];
      total += weight;
    }
    for (float& sum : y) sum = total == 0 ? 0 : sum / total;
  }

 private:
  int64_t key_head(int64_t row) const { return row / queries_ / (heads_ / call_.input(1).dim(1)); }

  float sink_of(int64_t row) const {
    if (sinks_.empty() || attention_ == Attention::ignores_sinks) return -INFINITY;
    if (attention_ == Attention::sink_of_the_key_head) {
      return sinks_[key_head(row) % call_.input(1).dim(1)];
    }
    return sinks_[row / queries_ % heads_];
  }

  // The first key that a query's position lets it see, and the one after the last.
  std::pair<int64_t, int64_t> seen_keys(int64_t query) const {
    int64_t offset = call_.integer("offset");
    if (attention_ == Attention::default_offset_only)
      offset = std::max<int64_t>(keys_ - queries_, 0);
    const int64_t end = offset + query + 1;
    int64_t first = call_.integer("window") > 0 ? end - call_.integer("window") : 0;
    if (attention_ == Attention::window_one_too_wide) --first;
    if (attention_ == Attention::window_from_a_tile && first > 32) first -= first % 32;
    return {std::max<int64_t>(first, 0), call_.flag("causal") ? std::min(end, keys_) : keys_};
  }

  float mask_at(int64_t row, int64_t key) const {
    if (mask_.empty()) return 0;
    const float value = mask_[row / queries_ / heads_ * mask_strides_[0] +
                              row / queries_ % heads_ * mask_strides_[1] +
                              row % queries_ * mask_strides_[2] + key * mask_strides_[3]];
    return attention_ == Attention::float_mask_as_bool && value > -1e4F ? 0 : value;
  }

  Floats scores_of(int64_t row) const {
    const int64_t size = call_.input(0).dim(3);
    const auto scale = static_cast<float>(call_.real("scale"));
    const auto cap = static_cast<float>(call_.real("softcap"));
    const auto capped = [&](float score) {
      return cap == 0 ? score : cap * std::tanh(score / cap);
    };
    const auto query = q_.begin() + row * size;
    const auto [first, end] = seen_keys(row % queries_);
    Floats scores(keys_, -INFINITY);
    for (int64_t key = first; key < end; ++key) {
      const float mask = mask_at(row, key);
      if (mask == -INFINITY) continue;
      const auto k = k_.begin() + (key_head(row) * keys_ + key) * size;
      const float score = scale * std::inner_product(query, query + size, k, 0.0F);
      const bool caps_last = attention_ == Attention::caps_after_the_mask;
      scores[key] = caps_last ? capped(score + mask) : capped(score) + mask;
    }
    return scores;
  }

  const Call& call_;
  Attention attention_;
  int64_t heads_;
  int64_t queries_;
  int64_t keys_;
  Floats q_;
  Floats k_;
  Floats v_;
  Floats sinks_;
  Floats mask_;
  Sizes mask_strides_;
};

void masked_attention(const Call& call, Attention attention) {
  const MaskedAttention rows(call, attention);
  const int64_t size = call.output().dim(3);
  Floats y(call.output().size());
  for (int64_t first = 0; first < std::ssize(y); first += size) {
    rows.attend(first / size, std::span(y).subspan(first, size));
  }
  store(call.output(), y);
}

enum class Softmax : uint8_t { right, scales_the_mask, maximum_before_the_mask };

void masked_softmax(const Call& call, Softmax softmax) {
  const Tensor x = call.input(0);
  const Around around(x, call.integer("axis"));
  const auto beta = static_cast<float>(call.real("beta"));
  const Floats mask = mask_values(call.input(1));
  Floats y = load(x);
  for (int64_t row = 0; row < around.rows(); ++row) {
    Floats logits = around.row(y, row);
    float largest = -INFINITY;
    for (int64_t i = 0; i < around.length; ++i) {
      float added = mask[broadcast_index(call.input(1), x, around.at(row, i))];
      if (softmax == Softmax::scales_the_mask && std::isfinite(added)) added *= beta;
      const float unmasked = beta * logits[i];
      logits[i] = unmasked + added;
      largest =
          std::max(largest, softmax == Softmax::maximum_before_the_mask ? unmasked : logits[i]);
    }
    for (float& logit : logits) logit = logit == -INFINITY ? 0 : std::exp(logit - largest);
    const float total = sum_of(logits);
    for (int64_t i = 0; i < around.length; ++i) {
      y[around.at(row, i)] = total == 0 ? 0 : logits[i] / total;
    }
  }
  store(call.output(), y);
}

}  // namespace

void add_attention(Kernels& kernels) {
  constexpr uint64_t inputs = floats | dtypes(ASSAY_BOOL, ASSAY_Q8_0);
  const auto add = [&](const char* name, Attention attention) {
    add_in_f32(kernels, name, "masked_attention", variant(masked_attention, attention), inputs);
  };
  add("correct.two_passes", Attention::two_passes);
  add("correct.online", Attention::online);
  add("window.one_too_wide", Attention::window_one_too_wide);
  add("window.from_a_tile", Attention::window_from_a_tile);
  add("parameters.ignores_offset", Attention::default_offset_only);
  add("parameters.caps_after_the_mask", Attention::caps_after_the_mask);
  add("sinks.ignored", Attention::ignores_sinks);
  add("sinks.of_the_key_head", Attention::sink_of_the_key_head);
  add("mask.of_the_first_head", Attention::one_mask_for_all_heads);
  add("mask.float_as_bool", Attention::float_mask_as_bool);
  add("mask.finite_hiding", Attention::finite_hiding);
  add("format.first_scale_of_a_key", Attention::cache_scale_of_a_row);

  const auto add_softmax = [&](const char* name, Softmax softmax) {
    add_in_f32(kernels, name, "masked_softmax", variant(masked_softmax, softmax), inputs);
  };
  add_softmax("correct.two_passes", Softmax::right);
  add_softmax("parameters.scales_the_mask", Softmax::scales_the_mask);
  add_softmax("mask.after_the_maximum", Softmax::maximum_before_the_mask);
}

}  // namespace score::language
