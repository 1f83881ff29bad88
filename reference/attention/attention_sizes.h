// The sizes of a case of attention or masked_attention, and the keys that each query sees.
#pragma once

#include <assay/op.h>

#include <algorithm>

#include "reference/products/product_sums.h"

namespace assay {

// The places of the optional inputs of masked_attention.
inline constexpr size_t attention_mask = 3;
inline constexpr size_t attention_sinks = 4;
// Of an offset or a window, so that a kernel can add two positions in 32 bits.
inline constexpr int64_t farthest_position = (int64_t{1} << 30) - 1;

bool is_masked_attention(const Params& params);

// Queries are numbered through all batches and heads, and keys within their head.
struct AttentionSizes {
  AttentionSizes(const Shape& q, const Shape& v, const Params& params);
  explicit AttentionSizes(const Signature& signature)
      : AttentionSizes(signature.inputs[0].shape, signature.inputs[2].shape, signature.params) {}
  explicit AttentionSizes(const Call& call)
      : AttentionSizes(call.inputs[0].shape(), call.inputs[2].shape(), call.params) {}

  int64_t head_of(int64_t query) const { return query / queries % heads; }
  // Over all batches.
  int64_t key_head_of(int64_t query) const { return query / queries / sharing_heads; }

  // By position alone: a mask may hide more.
  Range visible_keys(int64_t query) const { return keys_seen_by(query % queries, query % queries); }
  // By any of the tokens from the first to the last.
  Range keys_seen_by(int64_t first_token, int64_t last_token) const {
    const int64_t first = window > 0 ? within_keys(offset + first_token + 1 - window) : 0;
    const int64_t end = causal ? within_keys(offset + last_token + 1) : keys;
    return {first, std::max<int64_t>(end - first, 0)};
  }
  Range keys_seen_by_any() const { return keys_seen_by(0, queries - 1); }
  // Of a query and a key that it sees, in one head.
  double visible_pairs() const;

  int64_t heads, sharing_heads;
  int64_t queries, keys;  // of one head
  int64_t size, width;    // of a key, and of a value
  bool causal;
  // Plain attention has none of these.
  int64_t offset = 0;
  int64_t window = 0;
  double softcap = 0;

 private:
  int64_t within_keys(int64_t position) const { return std::clamp<int64_t>(position, 0, keys); }
};

}  // namespace assay
