// attention.
#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

// An online softmax over some keys, with the sum of their weighted values.
struct Partial {
  explicit Partial(int64_t width) : sums(width) {}

  void clear() {
    top = -HUGE_VAL;
    total = 0;
    std::ranges::fill(sums, 0.0);
  }

  void raise_top(double score) {
    const double factor = std::exp(top - score);
    total *= factor;
    for (double& sum : sums) sum *= factor;
    top = score;
  }

  double top = -HUGE_VAL;
  double total = 0;
  std::vector<double> sums;
};

// Queries are numbered through all batches and heads.
struct Attention {
  explicit Attention(const Call& call)
      : q(load(call.input(0))),
        k(load(call.input(1))),
        v(load(call.input(2))),
        y(call.output().size()),
        all_queries(call.input(0).size(0, 3)),
        queries(call.input(0).dim(2)),
        keys(call.input(1).dim(2)),
        size(call.input(0).dim(3)),
        width(call.input(2).dim(3)),
        sharing_heads(call.input(0).dim(1) / call.input(1).dim(1)),
        scale(call.real("scale")),
        causal(call.flag("causal")) {}

  int64_t visible_keys(int64_t query) const {
    return causal ? std::min(query % queries + 1, keys) : keys;
  }

  void absorb(int64_t query, Range range, Partial& partial) const {
    const int64_t first_key = query / queries / sharing_heads * keys;
    for (int64_t key = first_key + range.begin; key < first_key + range.end; ++key) {
      const double score = scale * dot<double>(&q[query * size], &k[key * size], size);
      if (score > partial.top) partial.raise_top(score);
      const double weight = score == -HUGE_VAL ? 0 : std::exp(score - partial.top);
      partial.total += weight;
      for (int64_t i = 0; i < width; ++i) partial.sums[i] += weight * v[key * width + i];
    }
  }

  void finish(int64_t query, const Partial& partial) {
    for (int64_t i = 0; i < width; ++i) {
      y[query * width + i] = static_cast<float>(partial.sums[i] / partial.total);
    }
  }

  Floats q, k, v, y;
  int64_t all_queries, queries, keys, size, width, sharing_heads;
  double scale;
  bool causal;
};

void by_query(const Call& call, Attention& attention) {
  Partial partial(attention.width);
  for (int64_t query = 0; query < attention.all_queries; ++query) {
    partial.clear();
    attention.absorb(query, {0, attention.visible_keys(query)}, partial);
    attention.finish(query, partial);
  }
  store(call.output(), attention.y);
}

// A single query over a long cache shares the keys among threads.
void split_keys(const Call& call, bool faulty) {
  Attention attention(call);
  const int64_t threads = call.threads();
  if (attention.queries != 1 || attention.causal || attention.keys < 256 || threads < 2) {
    return by_query(call, attention);
  }
  std::vector<Partial> partials(threads, Partial(attention.width));
  Partial merged(attention.width);
  for (int64_t query = 0; query < attention.all_queries; ++query) {
    merged.clear();
    // The slip: the merged maximum starts at 0, so the factors of very low scores all vanish.
    if (faulty) merged.top = 0;
    for (int64_t thread = 0; thread < threads; ++thread) {
      partials[thread].clear();
      attention.absorb(query, part_of(attention.keys, threads, thread), partials[thread]);
      merged.top = std::max(merged.top, partials[thread].top);
    }
    for (const Partial& partial : partials) {
      const double factor = std::exp(static_cast<float>(partial.top - merged.top));
      merged.total += factor * partial.total;
      for (int64_t i = 0; i < attention.width; ++i) merged.sums[i] += factor * partial.sums[i];
    }
    attention.finish(query, merged);
  }
  store(call.output(), attention.y);
}

// A causal tile of queries stops at its diagonal, and masks only the blocks of keys that cross it.
void causal_tiles(const Call& call, bool faulty) {
  Attention attention(call);
  if (!attention.causal) return by_query(call, attention);
  constexpr int64_t key_block = 64;
  const int64_t query_tile = attention.queries >= 192 ? 128 : 32;
  Partial partial(attention.width);
  for (int64_t query = 0; query < attention.all_queries; ++query) {
    const int64_t tile_begin = query % attention.queries / query_tile * query_tile;
    const int64_t tile_keys = std::min(tile_begin + query_tile, attention.keys);
    partial.clear();
    for (int64_t first = 0; first < tile_keys; first += key_block) {
      int64_t end = std::min(first + key_block, tile_keys);
      // The slip: only the last block is masked, though a tall tile's diagonal crosses two.
      const bool is_masked = faulty ? end == tile_keys : end > tile_begin;
      if (is_masked) end = std::min(end, attention.visible_keys(query));
      attention.absorb(query, {first, end}, partial);
    }
    attention.finish(query, partial);
  }
  store(call.output(), attention.y);
}

}  // namespace

void add_attention_pairs(Kernels& kernels) {
  add_pair(kernels, {"split_keys_merge_from_zero", "attention", f32, split_keys});
  add_pair(kernels, {"tall_tile_masks_last_block_only", "attention", f16, causal_tiles});
}

}  // namespace score::server
