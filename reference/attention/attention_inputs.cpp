#include "reference/attention/attention_inputs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "framework/tensor/stretch.h"
#include "reference/attention/attention_sizes.h"
#include "reference/attention/cache_rows.h"
#include "reference/attention/mask_patterns.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// Under these the keys decide how the scores run, so the queries are plain and of one sign.
bool shapes_scores(Fill fill) { return fill == Fill::trend || fill == Fill::dominant; }

// Even weights on so many keys give a mean that is within its bound of 0. In f16 they may be
// flushed.
bool has_too_many_keys_for_a_mean(const Signature& signature) {
  const AttentionSizes sizes(signature);
  const int64_t last_token = std::max<int64_t>(sizes.queries - 1, 0);
  const int64_t most_keys = signature.inputs[0].dtype == DType::f32 ? 32768 : 8192;
  return sizes.keys_seen_by(last_token, last_token).count > most_keys;
}

void level_queries(Tensor& q, const Signature& signature, Fill fill, Random& random) {
  if (shapes_scores(fill)) refill(q, 0.5, 1.5, random);
  // Then a few keys get most of the weight, as in a model.
  constexpr double reach = 16;
  if (fill == Fill::uniform && has_too_many_keys_for_a_mean(signature)) {
    refill(q, -reach, reach, random);
  }
}

// What to add to each element of a key, for its score with a query of ones to rise by so much.
double key_offset(double rise, const Tensor& k, const Signature& signature) {
  const double scale = std::abs(signature.params.real("scale"));
  return std::min(rise / (scale * static_cast<double>(k.shape()[3])), 1024.0);
}

// A key of one head.
using KeyPicker = int64_t (*)(const AttentionSizes& sizes, Random& random);

int64_t pick_an_end_or_any_key(const AttentionSizes& sizes, Random& random) {
  const std::array<int64_t, 3> places{0, sizes.keys - 1, random.integer(0, sizes.keys - 1)};
  return places[random.integer(0, places.size() - 1)];
}

// The first and last keys that a token sees, and their hidden neighbours.
std::array<int64_t, 4> edge_keys(const AttentionSizes& sizes, int64_t token) {
  const auto [first, count] = sizes.keys_seen_by(token, token);
  std::array<int64_t, 4> edges{first - 1, first, first + count - 1, first + count};
  for (int64_t& key : edges) key = std::clamp<int64_t>(key, 0, sizes.keys - 1);
  return edges;
}

int64_t any_token(const AttentionSizes& sizes, Random& random) {
  return random.integer(0, std::max<int64_t>(sizes.queries - 1, 0));
}

int64_t pick_an_edge_key(const AttentionSizes& sizes, Random& random) {
  const std::array<int64_t, 4> edges = edge_keys(sizes, any_token(sizes, random));
  return edges[random.integer(0, edges.size() - 1)];
}

// In each head the scores rise or fall from key to key, or one key's is far above the rest.
void shape_scores(Tensor& k, const Signature& signature, Fill fill, KeyPicker pick_peak,
                  Random& random) {
  constexpr std::array rises{8.0, 30.0, 150.0, 150.0};
  const int64_t keys = k.shape()[2];
  const int64_t size = k.shape()[3];
  const double noise = std::min(key_offset(2, k, signature), 1.0);
  std::vector<double> row(size);
  for (int64_t first = 0; first < k.size(); first += keys * size) {
    const double offset = key_offset(rises[random.integer(0, rises.size() - 1)], k, signature);
    const double slope = (random.one_in(3) ? -offset : offset) / static_cast<double>(keys);
    const int64_t peak = pick_peak(AttentionSizes(signature), random);
    for (int64_t key = 0; key < keys; ++key) {
      double level = key == peak ? offset : 0;
      if (fill == Fill::trend) level = slope * static_cast<double>(key);
      for (double& element : row) element = level + random.real(-noise, noise);
      write_cached(k, first + key * size, row);
    }
  }
}

// One-signed scores all lie far from 0, where a maximum that starts at 0 goes wrong.
template <KeyPicker pick_peak>
void shift_scores(Tensor& k, const Signature& signature, Fill fill, Random& random) {
  thin_specials(k, fill, static_cast<double>(k.shape()[2] * k.shape()[3]), random);
  if (shapes_scores(fill)) shape_scores(k, signature, fill, pick_peak, random);
  if (fill != Fill::negative) return;
  const double size = key_offset(320, k, signature);
  std::vector<double> row(k.shape()[3]);
  for (int64_t first = 0; first < k.size(); first += std::ssize(row)) {
    for (double& element : row) element = random.real(size, 1.03125 * size);
    write_cached(k, first, row);
  }
}

void thin_values(Tensor& v, const Signature&, Fill fill, Random& random) {
  thin_specials(v, fill, static_cast<double>(v.shape()[2]), random);
}

// In a long window one key more or less is within the bound, unless its value is large.
void mark_edges(Tensor& v, const Signature& signature, Fill fill, Random& random) {
  thin_values(v, signature, fill, random);
  if (fill != Fill::uniform && fill != Fill::masked) return;
  const AttentionSizes sizes(signature);
  const int64_t last_token = std::max<int64_t>(sizes.queries - 1, 0);
  std::vector<double> row(sizes.width);
  for (int64_t head_start = 0; head_start < v.size(); head_start += sizes.keys * sizes.width) {
    std::set<int64_t> marked;
    for (const int64_t token : {last_token, any_token(sizes, random), int64_t{0}}) {
      const int64_t seen = sizes.keys_seen_by(token, token).count;
      const auto gain = static_cast<double>(std::min<int64_t>(seen / 16, 4096));
      for (const int64_t key : edge_keys(sizes, token)) {
        if (gain <= 1 || !marked.insert(key).second) continue;
        read_reals(v, head_start + key * sizes.width, row);
        for (double& element : row) element *= gain;
        write_cached(v, head_start + key * sizes.width, row);
      }
    }
  }
}

void shape_attention_mask(Tensor& mask, const Signature& signature, Fill fill, Random& random) {
  Shape shape = mask.shape();
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  const Range positions = AttentionSizes(signature).keys_seen_by_any();
  shape_mask(mask, {.rows = {shape, 3}, .queries = shape[2], .positions = positions}, fill, random);
}

// A sink shows if it weighs about as much as the keys together. The other fills test the shift.
void level_sinks(Tensor& sinks, const Signature& signature, Fill fill, Random& random) {
  if (fill == Fill::wide || fill == Fill::special) return;
  const AttentionSizes sizes(signature);
  const int64_t seen = sizes.keys_seen_by(sizes.queries - 1, sizes.queries - 1).count;
  constexpr double log_of_2 = 0.7;
  double level = log_of_2 * static_cast<double>(std::bit_width(static_cast<uint64_t>(seen))) - 2;
  if (fill == Fill::negative) level -= sizes.softcap > 0 ? std::min(sizes.softcap, 200.0) : 200;
  refill(sinks, level - 1, level + 1, random);
}

// The fill `masked` is for the mask alone.
Input without_runs_of_infinity(Input input) {
  input.adjust = [adjust = input.adjust](Tensor& tensor, const Signature& signature, Fill fill,
                                         Random& random) {
    if (fill == Fill::masked && is_float(tensor.dtype())) refill(tensor, -1, 1, random);
    adjust(tensor, signature, fill, random);
  };
  return input;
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
  const std::array columns{is_present ? marked : 0, size};
  write_cached(v, values.index(key, 0), std::span(columns).first(values.length > 1 ? 2 : 1));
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
  const double largest = float_format(is_block(dtype) ? DType::f16 : dtype).max / 4;
  const double key = std::clamp(product / std::min(query, 1.0), -largest, largest);
  return turn.size > 0 ? ScoreFactors{query, key} : ScoreFactors{-query, -key};
}

}  // namespace

Sums attention_sums(const Signature& signature) {
  const TensorType& k = signature.inputs[1];
  const int64_t keys = k.shape[2];
  const Range seen = AttentionSizes(signature).keys_seen_by_any();
  const double scale = signature.params.real("scale");
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    const ScoreFactors factors = score_factors(scale, inputs[1].dtype(), turn);
    pick_one_element(inputs[0], factors.query, turn);
    fill_cache(inputs[1], factors.absent_key);
    const Rows elements(inputs[1].shape(), 3);
    const Rows values(inputs[2].shape(), 3);
    const std::vector<double> zeros(elements.length);
    for (int64_t key = 0; key < elements.count(); ++key) {
      const bool is_present = turn.has(key / keys, key % keys - seen.first);
      mark_values(inputs[2], values, key, is_present);
      if (is_present) write_cached(inputs[1], elements.index(key, 0), zeros);
    }
    if (inputs.size() > attention_mask) hide_nothing(inputs[attention_mask]);
    // A sink then weighs as much as a key that is present.
    if (inputs.size() > attention_sinks) fill_with(inputs[attention_sinks], 0);
  };
  constexpr double of_the_values = 16;  // their weights may be rounded, and they partly cancel
  return {.terms = seen.count,
          .rows = k.shape[0] * k.shape[1],
          .roundings = softmax_roundings + of_the_values,
          .gain = 0,
          .fill = fill};
}

std::vector<Input> attention_inputs() {
  return {
      {.name = "q", .adjust = level_queries},
      {.name = "k", .adjust = shift_scores<pick_an_end_or_any_key>, .other_dtypes = cache_dtypes},
      {.name = "v", .adjust = thin_values, .other_dtypes = cache_dtypes}};
}

std::vector<Input> masked_attention_inputs() {
  std::vector<Input> inputs = attention_inputs();
  inputs[1].adjust = shift_scores<pick_an_edge_key>;
  inputs[2].adjust = mark_edges;
  for (Input& input : inputs) input = without_runs_of_infinity(input);
  inputs.push_back({.name = "mask", .optional = true, .adjust = shape_attention_mask});
  inputs.push_back({.name = "sinks", .optional = true, .adjust = level_sinks});
  return inputs;
}

}  // namespace assay
