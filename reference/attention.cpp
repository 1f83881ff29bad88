#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/distribution.h"
#include "reference/families.h"
#include "reference/interval.h"
#include "reference/operands.h"

namespace assay {
namespace {

void resolve_attention(Signature& signature) {
  const TensorType& q = signature.inputs[0];
  const TensorType& k = signature.inputs[1];
  const TensorType& v = signature.inputs[2];
  require_dtype(q, "q", float_dtypes);
  require_dtype(k, "k", {q.dtype});
  require_dtype(v, "v", {q.dtype});
  require_rank(q, "q", 4);
  require_rank(k, "k", 4);
  require_rank(v, "v", 4);
  require_shape(k, "k", {q.shape[0], k.shape[1], k.shape[2], q.shape[3]});
  require_shape(v, "v", {q.shape[0], k.shape[1], k.shape[2], v.shape[3]});
  if (k.shape[1] == 0 || k.shape[2] == 0 || k.shape[3] == 0) {
    refuse("k is {}; its heads, tokens and size must be at least 1", shape_text(k.shape));
  }
  if (q.shape[1] % k.shape[1] != 0) {
    refuse("q's {} heads are not a multiple of k's {}", q.shape[1], k.shape[1]);
  }
  if (signature.params.reals("scale").empty()) {
    signature.params.set_reals("scale", {1 / std::sqrt(static_cast<double>(q.shape[3]))});
  }
  require_finite(signature.params, "scale");
  signature.outputs.push_back({q.dtype, {q.shape[0], q.shape[1], q.shape[2], v.shape[3]}});
}

class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call), q_(call.inputs[0]), k_(call.inputs[1]), v_(call.inputs[2]) {}

  Bounded operator()(size_t, int64_t index) {
    const int64_t keys = call_.inputs[2].shape()[2];
    const int64_t width = call_.inputs[2].shape()[3];
    if (index / width != query_) weigh_keys(index / width);
    Sum sum(call_.arithmetic);
    Bounded y{.may_overflow = unsure_};
    double largest = 0;
    for (int64_t key = 0; key < keys; ++key) {
      const double value = v_[(first_key_ + key) * width + index % width];
      // A weight that is masked, or underflows, may or may not be multiplied by this value.
      const bool visible = key < std::ssize(weights_);
      const bool may_spread = std::isinf(value) || (!visible && std::isnan(value));
      if (may_spread) y.may_overflow = true;
      if (!visible) continue;
      sum.add(weights_[key].value * value);
      y.bound += weights_[key].bound * std::abs(value);
      largest = std::max(largest, std::abs(value));
    }
    const FloatFormat& format = call_.arithmetic.format;
    const auto count = static_cast<double>(sum.count());
    y.value = sum.result().value;
    y.bound += count * (format.unit * sum.magnitude() + 2 * format.min_normal);
    // The sum may be divided by that of the rounded weights, which moves it as a whole.
    y.bound += storage_error_ * std::abs(y.value);
    // Before that division each weight may be as large as 1.
    y.may_overflow = y.may_overflow || count * largest > format.max;
    if (!std::isfinite(y.value)) y.bound = 0;
    y.ignored = unbounded_;
    return y;
  }

 private:
  Bounded score(int64_t key, double scale) const {
    const int64_t size = call_.inputs[0].shape()[3];
    Sum sum(call_.arithmetic);
    for (int64_t i = 0; i < size; ++i) sum.add(q_[query_ * size + i] * k_[key * size + i]);
    const Bounded product = sum.result();
    // The scale is rounded, and may be applied to q, to k or to both, so no score is exact.
    constexpr double scale_error = 4;
    const double roundings = static_cast<double>(size) + scale_error;
    const double magnitude = std::abs(scale) * sum.magnitude();
    return {.value = scale * product.value,
            .bound = roundings * call_.arithmetic.format.unit * magnitude,
            .may_overflow = product.may_overflow || magnitude > call_.arithmetic.format.max};
  }

  void weigh_keys(int64_t query) {
    const Shape& q = call_.inputs[0].shape();
    const Shape& k = call_.inputs[1].shape();
    const double scale = call_.params.real("scale");
    query_ = query;
    first_key_ = query / q[2] / (q[1] / k[1]) * k[2];
    const int64_t visible = call_.params.flag("causal") ? std::min(query % q[2] + 1, k[2]) : k[2];
    std::vector<Bounded> scores;
    unsure_ = unbounded_ = false;
    for (int64_t key = 0; key < k[2]; ++key) {
      const Bounded logit = score(first_key_ + key, scale);
      // A mask may be added to a score, and an online form may start from a score of -inf.
      unsure_ = unsure_ || logit.may_overflow || !std::isfinite(logit.value);
      if (key >= visible) continue;
      unbounded_ = unbounded_ || logit.may_overflow || logit.value == INFINITY;
      scores.push_back(logit);
    }
    const Distribution distribution(scores, call_.arithmetic);
    weights_.clear();
    storage_error_ = 0;
    for (const Bounded& logit : scores) {
      weights_.push_back(distribution.probability(logit));
      unsure_ = unsure_ || weights_.back().may_overflow;
      if (call_.inputs[0].dtype() != DType::f32) allow_storage(weights_.back());
    }
  }

  // A 16-bit kernel may round its weights to 16 bits, and flush them, for the second product.
  void allow_storage(Bounded& weight) {
    const FloatFormat storage = float_format(call_.inputs[0].dtype());
    const bool may_be_flushed = lowest(weight) < storage.min_normal;
    const double error = highest(weight) * (may_be_flushed ? 1 : storage.unit);
    weight.bound += error;
    storage_error_ += error;
  }

  Call call_;
  Reals q_, k_, v_;
  // Of the current query.
  int64_t query_ = -1;
  int64_t first_key_ = 0;
  std::vector<Bounded> weights_;
  double storage_error_ = 0;
  bool unsure_ = false;
  bool unbounded_ = false;
};

// One-signed scores all lie far from 0, where a maximum that starts at 0 goes wrong.
void shift_scores(Tensor& k, const Signature& signature, Fill fill, Random& random) {
  thin_specials(k, fill, static_cast<double>(k.shape()[2] * k.shape()[3]), random);
  if (fill != Fill::negative) return;
  const double scale = std::abs(signature.params.real("scale"));
  const double size = std::min(320 / (scale * static_cast<double>(k.shape()[3])), 1024.0);
  refill(k, size, 1.03125 * size, random);
}

void thin_values(Tensor& v, const Signature&, Fill fill, Random& random) {
  thin_specials(v, fill, static_cast<double>(v.shape()[2]), random);
}

Cost attention_cost(const Signature& signature) {
  const Shape& q = signature.inputs[0].shape;
  const Shape& v = signature.inputs[2].shape;
  const auto queries = static_cast<double>(q[2]);
  const auto keys = static_cast<double>(v[2]);
  const double diagonal = signature.params.flag("causal") ? std::min(queries, keys) : 0;
  const double pairs = diagonal * (diagonal + 1) / 2 + (queries - diagonal) * keys;
  // No query sees the keys past the last one's place.
  const double unseen_share = signature.params.flag("causal") ? 1 - diagonal / keys : 0;
  const auto key_and_value_bytes =
      static_cast<double>(signature.inputs[1].byte_size() + signature.inputs[2].byte_size());
  return {.flops = 2 * pairs * static_cast<double>(q[0] * q[1]) * static_cast<double>(q[3] + v[3]),
          .bytes = tensor_bytes(signature) - std::floor(unseen_share * key_and_value_bytes),
          .suits_matrix_units = true};
}

}  // namespace

void add_attention_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "attention",
      .summary = "softmax(scale * q k^T) v on [batch, heads, tokens, size]. Consecutive heads of q "
                 "may share a head of k and v.",
      .inputs = {{"q"},
                 {.name = "k", .adjust = shift_scores},
                 {.name = "v", .adjust = thin_values}},
      .params = {flag_param("causal", false, "query t sees keys 0 to t"),
                 real_param("scale", "", "multiplies the scores; 1/sqrt(size) by default")},
      .example = "attention f32:1x4x9x16 f32:1x2x9x16 f32:1x2x9x16 causal=true",
      .fills = {Fill::uniform, Fill::positive, Fill::negative, Fill::wide, Fill::special},
      .resolve = resolve_attention,
      .oracle = [](const Call& call) { return Attention(call); },
      .cost = attention_cost,
      .family = "softmax",
      .bound = "Each score is within (size + 4)·u·|scale|·Σ|q·k|, since the scale may go on q, k "
               "or the score. That is carried through the bound of softmax to the probabilities p, "
               "and their sum with v adds K·u·Σp·|v|. In f16 and bf16 each probability may be "
               "rounded to that dtype, or flushed. A NaN or an infinity among masked keys and "
               "values may or may not reach the output.",
      .benchmarks = {"attention {dtype}:1x8x128x64 {dtype}:1x8x128x64 {dtype}:1x8x128x64"},
  });
}

}  // namespace assay
