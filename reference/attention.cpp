#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "framework/op/block.h"
#include "framework/support/text.h"
#include "framework/tensor/stretch.h"
#include "reference/attention_errors.h"
#include "reference/attention_inputs.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/product_sums.h"

namespace assay {
namespace {

using Weights = AttentionWeights;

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

// The sizes of a case. Queries and keys are numbered through all batches and heads.
struct Sizes {
  explicit Sizes(const Call& call)
      : queries(call.inputs[0].shape()[2]),
        keys(call.inputs[1].shape()[2]),
        size(call.inputs[0].shape()[3]),
        width(call.inputs[2].shape()[3]),
        sharing_heads(call.inputs[0].shape()[1] / call.inputs[1].shape()[1]),
        causal(call.params.flag("causal")) {}

  int64_t first_key(int64_t query) const { return query / queries / sharing_heads * keys; }
  int64_t visible_keys(int64_t query) const {
    return causal ? std::min(query % queries + 1, keys) : keys;
  }

  int64_t queries, keys;  // of one head
  int64_t size, width;    // of a key, and of a value
  int64_t sharing_heads;
  bool causal;
};

class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call),
        sizes_(call),
        score_of_(call),
        q_(call.inputs[0]),
        k_(call.inputs[1]),
        v_(call.inputs[2]) {}

  Bounded operator()(size_t, int64_t index) {
    const int64_t query = index / sizes_.width;
    if (!weights_ || query != query_) weights_ = weigh_keys(query);
    query_ = query;
    const Weights& weights = *weights_;
    const int64_t first_value = sizes_.first_key(query) * sizes_.width + index % sizes_.width;
    WeightedValues sum;
    bool may_spread = false;
    for (int64_t key = 0; key < sizes_.keys; ++key) {
      const double value = v_[first_value + key * sizes_.width];
      // A weight that is masked, or underflows, may or may not be multiplied by this value.
      const bool visible = key < std::ssize(weights.values);
      may_spread = may_spread || std::isinf(value) || (!visible && std::isnan(value));
      if (!visible) continue;
      sum.total += weights.values[key] * value;
      sum.magnitude += weights.values[key] * std::abs(value);
      sum.of_weights += weights.bounds[key] * std::abs(value);
      sum.largest = std::max(sum.largest, std::abs(value));
    }
    Bounded y = weights.output(sum);
    y.may_overflow = y.may_overflow || may_spread;
    return y;
  }

 private:
  Weights weigh_keys(int64_t query) const {
    const int64_t size = sizes_.size;
    const int64_t first_key = sizes_.first_key(query);
    std::vector<Bounded> scores;
    for (int64_t key = first_key; key < first_key + sizes_.keys; ++key) {
      Sum products(call_.arithmetic);
      for (int64_t i = 0; i < size; ++i) products.add(q_[query * size + i] * k_[key * size + i]);
      scores.push_back(score_of_(products));
    }
    return {call_, scores, sizes_.visible_keys(query)};
  }

  Call call_;
  Sizes sizes_;
  ScoreRule score_of_;
  Reals q_, k_, v_;
  int64_t query_ = 0;
  std::optional<Weights> weights_;  // of that query
};

// A block is some queries of one head. The inputs are finite.
class AttentionBlocks {
 public:
  explicit AttentionBlocks(const Call& call)
      : call_(call),
        sizes_(call),
        score_of_(call),
        block_queries_(std::clamp<int64_t>(most_scores / sizes_.keys, 1, 96)),
        head_blocks_((sizes_.queries + block_queries_ - 1) / block_queries_) {}

  int64_t count() const {
    const Shape& q = call_.inputs[0].shape();
    return q[0] * q[1] * head_blocks_;
  }

  void operator()(int64_t number, Block& block) const {
    const int64_t in_head = number % head_blocks_ * block_queries_;
    const Range queries{number / head_blocks_ * sizes_.queries + in_head,
                        std::min(block_queries_, sizes_.queries - in_head)};
    const std::vector<Weights> weights = weigh_keys(queries);

    const int64_t width = sizes_.width;
    const int64_t first_value = sizes_.first_key(queries.first) * width;
    const int64_t most_visible = std::ssize(weights.back().values);
    // Rows alternate: a query's weights, then their bounds.
    const ProductSums sums(weight_lines(weights), {0, 2 * queries.count},
                           tensor_lines(call_.inputs[2], first_value, 1, width), {0, width},
                           most_visible);
    place(block, {.first = queries.first * width, .length = queries.count * width});
    std::vector<double> largest(width);
    std::vector<double> values(width);
    int64_t key = 0;
    for (int64_t row = 0; row < queries.count; ++row) {
      for (; key < std::ssize(weights[row].values); ++key) {
        read_reals(call_.inputs[2], first_value + key * width, values);
        for (int64_t i = 0; i < width; ++i) largest[i] = std::max(largest[i], std::abs(values[i]));
      }
      for (int64_t column = 0; column < width; ++column) {
        const Sum::Totals terms = sums.at(2 * row, column);
        block.elements[row * width + column] =
            weights[row].output({.total = terms.total,
                                 .magnitude = terms.magnitude,
                                 .of_weights = sums.at(2 * row + 1, column).magnitude,
                                 .largest = largest[column]});
      }
    }
  }

 private:
  static constexpr int64_t most_scores = 1 << 17;  // in a block, for the sake of memory

  std::vector<Weights> weigh_keys(Range queries) const {
    const int64_t first_key = sizes_.first_key(queries.first);
    const LineReader q = tensor_lines(call_.inputs[0], 0, sizes_.size, 1);
    const LineReader k = tensor_lines(call_.inputs[1], first_key * sizes_.size, sizes_.size, 1);
    std::vector<std::vector<Bounded>> scores(queries.count);
    for (std::vector<Bounded>& of_query : scores) of_query.reserve(sizes_.keys);
    const Tiles tiles(1, 1, sizes_.keys);
    for (int64_t tile = 0; tile < tiles.count(); ++tile) {
      const Range keys = tiles[tile].columns;
      const ProductSums sums(q, queries, k, keys, sizes_.size);
      for (int64_t row = 0; row < queries.count; ++row) {
        for (int64_t key = 0; key < keys.count; ++key) {
          const Sum products(call_.arithmetic, sums.at(row, key));
          scores[row].push_back(score_of_(products));
        }
      }
    }
    std::vector<Weights> weights;
    weights.reserve(queries.count);
    for (int64_t row = 0; row < queries.count; ++row) {
      weights.emplace_back(call_, scores[row], sizes_.visible_keys(queries.first + row));
    }
    return weights;
  }

  static LineReader weight_lines(const std::vector<Weights>& weights) {
    return [&weights](Range lines, Range keys, std::span<double> read) {
      auto next = read.begin();
      for (int64_t line = lines.first; line < lines.first + lines.count; ++line) {
        const Weights& of_query = weights[line / 2];
        const std::vector<double>& visible = line % 2 == 0 ? of_query.values : of_query.bounds;
        for (int64_t key = keys.first; key < keys.first + keys.count; ++key) {
          *next++ = key < std::ssize(visible) ? visible[key] : 0;
        }
      }
    };
  }

  Call call_;
  Sizes sizes_;
  ScoreRule score_of_;
  int64_t block_queries_;
  int64_t head_blocks_;
};

BlockOracle attention_blocks(const Call& call) {
  if (!std::ranges::all_of(call.inputs, is_finite)) return {};
  const AttentionBlocks blocks(call);
  return {blocks.count(), blocks};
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
      .inputs = attention_inputs(),
      .params = {flag_param("causal", false, "query t sees keys 0 to t"),
                 real_param("scale", "", "multiplies the scores; 1/sqrt(size) by default")},
      .example = "attention f32:1x4x9x16 f32:1x2x9x16 f32:1x2x9x16 causal=true",
      .fills = {Fill::uniform, Fill::positive, Fill::negative, Fill::wide, Fill::special,
                Fill::trend, Fill::outliers, Fill::dominant, Fill::sparse},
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
      .block_oracle = attention_blocks,
      .draw = draw_attention,
      .contract_words = {.functions = {Function::exp, Function::divide},
                         .rounding_points = {RoundingPoint::scores},
                         .operands = OperandCuts::bounded,
                         .accumulator = true},
      .sums = attention_sums,
  });
}

}  // namespace assay
