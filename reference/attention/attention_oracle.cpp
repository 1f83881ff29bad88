#include "reference/attention/attention_oracle.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "framework/op/block.h"
#include "framework/support/parts.h"
#include "framework/tensor/stretch.h"
#include "reference/attention/attention_errors.h"
#include "reference/attention/attention_sizes.h"
#include "reference/attention/masks.h"
#include "reference/operands.h"
#include "reference/products/product_sums.h"

namespace assay {
namespace {

using Weights = AttentionWeights;

// What both forms of the oracle know of a query beside its visible scores.
class Queries {
 public:
  explicit Queries(const Call& call)
      : sizes(call), score_of(call), call_(call), largest_key_(largest_finite(call.inputs[1])) {
    const bool has_mask =
        call.inputs.size() > attention_mask && call.inputs[attention_mask].size() > 0;
    if (!has_mask) return;
    const Shape& q = call.inputs[0].shape();
    mask_.emplace(call.inputs[attention_mask], Shape{q[0], q[1], q[2], sizes.keys});
    const Tensor& mask = call.inputs[attention_mask];
    for (int64_t i = 0; i < mask.size() && !has_unhideable_bias_; ++i) {
      has_unhideable_bias_ = is_unhideable(mask.real(i));
    }
  }

  // With the mask and the sink, and still without scores.
  QueryScores start(int64_t query, const QueryRow& row) const {
    const Range visible = sizes.visible_keys(query);
    QueryScores started{.scores = {},
                        .others_are_unsure = has_overflow_out_of_sight(query, row.values),
                        .is_undefined = row.is_undefined};
    started.scores.reserve(visible.count);
    if (mask_) started.biases = mask_->biases(query * sizes.keys + visible.first, visible.count);
    if (has_unhideable_bias_out_of_sight(query)) started.others_are_unsure = true;
    if (call_.inputs.size() > attention_sinks) {
      started.sink = call_.inputs[attention_sinks].real(sizes.head_of(query));
    }
    return started;
  }

  const AttentionSizes sizes;
  const ScoreRule score_of;

 private:
  // A kernel may join the mask and the causal one by adding -inf, which leaves these NaN.
  static bool is_unhideable(double bias) { return std::isnan(bias) || bias == HUGE_VAL; }

  bool has_unhideable_bias_out_of_sight(int64_t query) const {
    if (!has_unhideable_bias_) return false;
    const Range visible = sizes.visible_keys(query);
    for (int64_t key = 0; key < sizes.keys; ++key) {
      const bool is_visible = visible.first <= key && key < visible.first + visible.count;
      if (!is_visible && is_unhideable(mask_->bias(query * sizes.keys + key))) return true;
    }
    return false;
  }

  // A kernel may compute the score of a key that it then hides by adding -inf.
  bool has_overflow_out_of_sight(int64_t query, std::span<const double> q) const {
    const Range visible = sizes.visible_keys(query);
    if (visible.count == sizes.keys) return false;
    Sum largest(call_.arithmetic);
    for (const double element : q) largest.add(std::abs(element) * largest_key_);
    if (!score_of(largest).may_overflow) return false;

    std::vector<double> k(sizes.size);
    for (int64_t key = 0; key < sizes.keys; ++key) {
      if (visible.first <= key && key < visible.first + visible.count) continue;
      read_reals(call_.inputs[1], (sizes.key_head_of(query) * sizes.keys + key) * sizes.size, k);
      Sum products(call_.arithmetic);
      for (int64_t i = 0; i < sizes.size; ++i) products.add(q[i] * k[i]);
      if (score_of(products).may_overflow) return true;
    }
    return false;
  }

  Call call_;
  double largest_key_;
  std::optional<Mask> mask_;
  bool has_unhideable_bias_ = false;
};

// Where one head of keys and values is not finite.
struct Specials {
  bool in_keys = false;
  // Of the values.
  std::vector<bool> infinite_columns;
  std::vector<bool> nan_columns;
};

class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call),
        queries_(call),
        k_(call.inputs[1]),
        v_(call.inputs[2]),
        skips_hidden_(is_masked_attention(call.params)) {}

  Bounded operator()(size_t, int64_t index) {
    const AttentionSizes& sizes = queries_.sizes;
    const int64_t query = index / sizes.width;
    const int64_t column = index % sizes.width;
    if (query != query_) move_to(query);
    const Weights& weights = *weights_;
    const Range visible = sizes.visible_keys(query);
    const int64_t first_value = (key_head_ * sizes.keys + visible.first) * sizes.width + column;
    WeightedValues sum;
    for (int64_t key = 0; key < visible.count; ++key) {
      const double value = v_[first_value + key * sizes.width];
      if (skips_hidden_ && weights.values[key] == 0 && !std::isfinite(value)) continue;
      sum.total += weights.values[key] * value;
      sum.magnitude += weights.values[key] * std::abs(value);
      sum.of_weights += weights.bounds[key] * std::abs(value);
      sum.largest = std::max(sum.largest, std::abs(value));
    }
    Bounded y = weights.output(sum);
    // A weight that is masked, or underflows, may or may not be multiplied by its value.
    const bool has_hidden_nan = specials_.nan_columns[column] && !std::isnan(y.value);
    y.may_overflow = y.may_overflow || has_hidden_nan || specials_.infinite_columns[column];
    return y;
  }

 private:
  void move_to(int64_t query) {
    const AttentionSizes& sizes = queries_.sizes;
    query_ = query;
    if (sizes.key_head_of(query) != key_head_) {
      key_head_ = sizes.key_head_of(query);
      find_specials();
    }
    const QueryRow q(call_, query);
    QueryScores found = queries_.start(query, q);
    const Range visible = sizes.visible_keys(query);
    const int64_t first_key = key_head_ * sizes.keys + visible.first;
    for (int64_t key = first_key; key < first_key + visible.count; ++key) {
      Sum products(call_.arithmetic);
      for (int64_t i = 0; i < sizes.size; ++i) products.add(q.values[i] * k_[key * sizes.size + i]);
      double of_query = 0;
      for (int64_t i = 0; i < std::ssize(q.errors); ++i) {
        of_query += q.errors[i] * std::abs(k_[key * sizes.size + i]);
      }
      found.scores.push_back(queries_.score_of(products, std::isfinite(of_query) ? of_query : 0));
    }
    found.others_are_unsure = found.others_are_unsure || specials_.in_keys;
    weights_.emplace(call_, found);
  }

  void find_specials() {
    const AttentionSizes& sizes = queries_.sizes;
    specials_ = {.infinite_columns = std::vector<bool>(sizes.width),
                 .nan_columns = std::vector<bool>(sizes.width)};
    for (int64_t key = key_head_ * sizes.keys; key < (key_head_ + 1) * sizes.keys; ++key) {
      for (int64_t i = 0; i < sizes.size; ++i) {
        if (!std::isfinite(k_[key * sizes.size + i])) specials_.in_keys = true;
      }
      for (int64_t column = 0; column < sizes.width; ++column) {
        const double value = v_[key * sizes.width + column];
        if (std::isinf(value)) specials_.infinite_columns[column] = true;
        if (std::isnan(value)) specials_.nan_columns[column] = true;
      }
    }
  }

  Call call_;
  Queries queries_;
  Reals k_, v_;
  bool skips_hidden_;
  int64_t query_ = -1;
  int64_t key_head_ = -1;
  // Of that query and that head.
  std::optional<Weights> weights_;
  Specials specials_;
};

// A block is some queries of one head. q, k and v are finite.
class AttentionBlocks {
 public:
  explicit AttentionBlocks(const Call& call)
      : call_(call),
        queries_(call),
        sizes_(call),
        block_queries_(std::clamp<int64_t>(most_scores / widest_sight(), 1, 96)),
        head_blocks_(parts_of(sizes_.queries, block_queries_)) {}

  int64_t count() const {
    const Shape& q = call_.inputs[0].shape();
    return q[0] * q[1] * head_blocks_;
  }

  void operator()(int64_t number, Block& block) const {
    const int64_t token = number % head_blocks_ * block_queries_;
    const Range queries{number / head_blocks_ * sizes_.queries + token,
                        std::min(block_queries_, sizes_.queries - token)};
    const Range keys = sizes_.keys_seen_by(token, token + queries.count - 1);
    const std::vector<Weights> weights = weigh_keys(queries, keys);

    const int64_t width = sizes_.width;
    const int64_t head_start = sizes_.key_head_of(queries.first) * sizes_.keys * width;
    // Rows alternate: a query's weights, then their bounds.
    const ProductSums sums(weight_lines(weights, queries, keys), {0, 2 * queries.count},
                           tensor_lines(call_.inputs[2], head_start + keys.first * width, 1, width),
                           {0, width}, keys.count);
    place(block, {.first = queries.first * width, .length = queries.count * width});
    std::vector<double> largest(width);
    std::vector<double> values(width);
    Range read{keys.first, 0};  // the values that `largest` is of
    for (int64_t row = 0; row < queries.count; ++row) {
      const Range visible = sizes_.visible_keys(queries.first + row);
      if (visible.first != read.first) {
        std::ranges::fill(largest, 0);
        read = {visible.first, 0};
      }
      for (; read.count < visible.count; ++read.count) {
        read_reals(call_.inputs[2], head_start + (read.first + read.count) * width, values);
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

  int64_t widest_sight() const {
    return sizes_.causal && sizes_.window > 0 ? std::min(sizes_.window, sizes_.keys) : sizes_.keys;
  }

  // `keys` are those that any of the queries sees.
  std::vector<Weights> weigh_keys(Range queries, Range keys) const {
    const int64_t first_key = sizes_.key_head_of(queries.first) * sizes_.keys;
    const LineReader k = tensor_lines(call_.inputs[1], first_key * sizes_.size, sizes_.size, 1);
    std::vector<QueryScores> found;
    std::vector<QueryRow> q;
    for (int64_t query = queries.first; query < queries.first + queries.count; ++query) {
      found.push_back(queries_.start(query, q.emplace_back(call_, query)));
    }
    const Range rows{0, queries.count};
    const Tiles tiles(1, 1, keys.count);
    for (int64_t number = 0; number < tiles.count(); ++number) {
      Range tile = tiles[number].columns;
      tile.first += keys.first;
      const ProductSums sums(query_lines(q, &QueryRow::values), rows, k, tile, sizes_.size);
      std::optional<ProductSums> errors;
      if (!q[0].errors.empty())
        errors.emplace(query_lines(q, &QueryRow::errors), rows, k, tile, sizes_.size);
      for (int64_t row = 0; row < queries.count; ++row) {
        const Range visible = sizes_.visible_keys(queries.first + row);
        const int64_t end = std::min(visible.first + visible.count, tile.first + tile.count);
        for (int64_t key = std::max(visible.first, tile.first); key < end; ++key) {
          const Sum products(call_.arithmetic, sums.at(row, key - tile.first));
          const double of_query = errors ? errors->at(row, key - tile.first).magnitude : 0;
          found[row].scores.push_back(queries_.score_of(products, of_query));
        }
      }
    }
    std::vector<Weights> weights;
    weights.reserve(queries.count);
    for (const QueryScores& of_query : found) weights.emplace_back(call_, of_query);
    return weights;
  }

  static LineReader query_lines(const std::vector<QueryRow>& q,
                                std::vector<double> QueryRow::* quantity) {
    return [=, &q](Range lines, Range depth, std::span<double> read) {
      auto next = read.begin();
      for (const QueryRow& row : std::span(q).subspan(lines.first, lines.count)) {
        next = std::copy_n((row.*quantity).begin() + depth.first, depth.count, next);
      }
    };
  }

  LineReader weight_lines(const std::vector<Weights>& weights, Range queries, Range keys) const {
    return [=, this, &weights](Range lines, Range depth, std::span<double> read) {
      auto next = read.begin();
      for (int64_t line = lines.first; line < lines.first + lines.count; ++line) {
        const Weights& of_query = weights[line / 2];
        const std::vector<double>& visible = line % 2 == 0 ? of_query.values : of_query.bounds;
        const int64_t skipped = sizes_.visible_keys(queries.first + line / 2).first - keys.first;
        for (int64_t i = depth.first - skipped; i < depth.first + depth.count - skipped; ++i) {
          *next++ = 0 <= i && i < std::ssize(visible) ? visible[i] : 0;
        }
      }
    };
  }

  Call call_;
  Queries queries_;
  AttentionSizes sizes_;
  int64_t block_queries_;
  int64_t head_blocks_;
};

}  // namespace

Oracle attention_oracle(const Call& call) { return Attention(call); }

BlockOracle attention_blocks(const Call& call) {
  if (!std::ranges::all_of(call.inputs.first(3), is_finite)) return {};
  const AttentionBlocks blocks(call);
  return {blocks.count(), blocks};
}

}  // namespace assay
