#include "reference/attention_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// Under these the keys decide how the scores run, so the queries are plain and of one sign.
bool shapes_scores(Fill fill) { return fill == Fill::trend || fill == Fill::dominant; }

void level_queries(Tensor& q, const Signature&, Fill fill, Random& random) {
  if (shapes_scores(fill)) refill(q, 0.5, 1.5, random);
}

// What to add to each element of a key, for its score with a query of ones to rise by so much.
double key_offset(double rise, const Tensor& k, const Signature& signature) {
  const double scale = std::abs(signature.params.real("scale"));
  return std::min(rise / (scale * static_cast<double>(k.shape()[3])), 1024.0);
}

// In each head the scores rise or fall from key to key, or one key's is far above the rest.
void shape_scores(Tensor& k, const Signature& signature, Fill fill, Random& random) {
  constexpr std::array rises{8.0, 30.0, 150.0, 150.0};
  const int64_t keys = k.shape()[2];
  const int64_t size = k.shape()[3];
  const double noise = std::min(key_offset(2, k, signature), 1.0);
  for (int64_t first = 0; first < k.size(); first += keys * size) {
    const double offset = key_offset(rises[random.integer(0, rises.size() - 1)], k, signature);
    const double slope = (random.one_in(3) ? -offset : offset) / static_cast<double>(keys);
    const std::array<int64_t, 3> places{0, keys - 1, random.integer(0, keys - 1)};
    const int64_t peak = places[random.integer(0, places.size() - 1)];
    for (int64_t key = 0; key < keys; ++key) {
      double level = key == peak ? offset : 0;
      if (fill == Fill::trend) level = slope * static_cast<double>(key);
      for (int64_t i = 0; i < size; ++i) {
        k.set_real(first + key * size + i, level + random.real(-noise, noise));
      }
    }
  }
}

// One-signed scores all lie far from 0, where a maximum that starts at 0 goes wrong.
void shift_scores(Tensor& k, const Signature& signature, Fill fill, Random& random) {
  thin_specials(k, fill, static_cast<double>(k.shape()[2] * k.shape()[3]), random);
  if (shapes_scores(fill)) shape_scores(k, signature, fill, random);
  if (fill != Fill::negative) return;
  const double size = key_offset(320, k, signature);
  refill(k, size, 1.03125 * size, random);
}

void thin_values(Tensor& v, const Signature&, Fill fill, Random& random) {
  thin_specials(v, fill, static_cast<double>(v.shape()[2]), random);
}

// Each query reads one element of the keys, and so those take turns too.
void pick_one_element(Tensor& q, double value, const Turn& turn) {
  const Rows queries(q.shape(), 3);
  fill_with(q, 0);
  for (int64_t query = 0; query < queries.count(); ++query) {
    const int64_t element = (query + turn.number * queries.count()) % queries.length;
    q.set_real(queries.index(query, element), value);
  }
}

// A key that is lost from both sums shows where signs alternate, and one that is lost from either
// alone where they are all alike. The first column may be the only one, so its values do not
// cancel, and it is 0 for absent keys, which take the place of a lone one that is lost.
void mark_values(Tensor& v, const Rows& values, int64_t key, bool is_present) {
  if (values.length == 0) return;
  const double size = std::abs(v.real(values.index(key, 0)));  // 1, unless a domain rules it out
  const double marked = key % 2 == 0 ? size : -0.375 * size;
  v.set_real(values.index(key, 0), is_present ? marked : 0);
  if (values.length > 1) v.set_real(values.index(key, 1), size);
}

// The element of a query that is not 0, and those of an absent key.
struct ScoreFactors {
  double query;
  double absent_key;
};

ScoreFactors score_factors(double scale, DType dtype, const Turn& turn) {
  const double product = scale == 0 ? 0 : vanishing_logit / scale;
  // As large as f16 and q's domain allow, so that a key vanishes even in a narrow domain of k.
  const double room = float_format(DType::f16).max / 4 / std::max(std::abs(product), 1.0);
  const double wanted = std::ldexp(1, std::ilogb(std::clamp(room, 1.0, 64.0)));
  const double query = std::min(wanted, std::abs(turn.size));
  const double largest = float_format(dtype).max / 4;
  const double key = std::clamp(product / std::min(query, 1.0), -largest, largest);
  return turn.size > 0 ? ScoreFactors{query, key} : ScoreFactors{-query, -key};
}

}  // namespace

Sums attention_sums(const Signature& signature) {
  const TensorType& k = signature.inputs[1];
  const int64_t keys = k.shape[2];
  const int64_t queries = signature.inputs[0].shape[2];
  const int64_t seen_keys = signature.params.flag("causal") ? std::min(keys, queries) : keys;
  const double scale = signature.params.real("scale");
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    const ScoreFactors factors = score_factors(scale, inputs[1].dtype(), turn);
    pick_one_element(inputs[0], factors.query, turn);
    fill_with(inputs[1], factors.absent_key);
    const Rows elements(inputs[1].shape(), 3);
    const Rows values(inputs[2].shape(), 3);
    for (int64_t key = 0; key < elements.count(); ++key) {
      const bool is_present = turn.has(key / keys, key % keys);
      mark_values(inputs[2], values, key, is_present);
      if (!is_present) continue;
      for (int64_t i = 0; i < elements.length; ++i) inputs[1].set_real(elements.index(key, i), 0);
    }
  };
  constexpr double of_the_values = 16;  // their weights may be rounded, and they partly cancel
  return {.terms = seen_keys,
          .rows = k.shape[0] * k.shape[1],
          .roundings = softmax_roundings + of_the_values,
          .gain = 0,
          .fill = fill};
}

std::vector<Input> attention_inputs() {
  return {{.name = "q", .adjust = level_queries},
          {.name = "k", .adjust = shift_scores},
          {.name = "v", .adjust = thin_values}};
}

}  // namespace assay
