// Attention for one block of queries, with an online softmax. It goes through the keys that
// they see a tile at a time, so its memory is independent of the tokens.
#pragma once

#include <optional>

#include "neon/attention/running_softmax.h"
#include "neon/attention/tile_products.h"
#include "neon/normalization/mask.h"
#include "neon/vector/rows.h"

namespace assay::neon {

// Some of the queries that use one head of keys and values. Those of one token come together, so
// that a block sees few keys and reads each once for all the heads that share it.
struct QueryRows {
  int64_t key_head;  // over all batches
  int64_t first;
  int64_t count;
};

// What a block has found in some of its keys.
struct PartialResult {
  RunningSoftmax* softmaxes;
  Target sums;
};

// One of `count` even parts of the keys that a block sees.
struct KeyShare {
  int64_t index;
  int64_t count;
};

class BlockAttention {
 public:
  // Declines the dtypes that it does not take. Blocks have up to `block_rows` rows. The operand
  // is f32, or f16 if there is neither a mask nor a cap.
  BlockAttention(const Call& call, int64_t block_rows, Operand operand);

  void attend(const Call& call, const QueryRows& rows, KeyShare share, const PartialResult& result,
              int thread);
  // Writes the rows of the output, from the result of all their keys.
  void finish(const Call& call, const QueryRows& rows, const PartialResult& result) const;

  Keys seen_by(const QueryRows& rows) const;
  size_t bytes() const;

 private:
  int64_t token_of(const QueryRows& rows, int64_t row) const {
    return (rows.first + row) / sharing_;
  }
  // Over all batches.
  int64_t head_of(const QueryRows& rows, int64_t row) const {
    return rows.key_head * sharing_ + (rows.first + row) % sharing_;
  }
  // Its row in q and in y.
  int64_t query_of(const QueryRows& rows, int64_t row) const {
    return head_of(rows, row) * tokens_ + token_of(rows, row);
  }

  template <typename Visit>
  void for_each_head(const QueryRows& rows, Target of_block, Visit visit) const;
  RunningSoftmax sink_of(const Call& call, int64_t head) const;
  const TileProducts& products_for(int64_t rows) const;
  template <typename Real>
  void weigh(const Call& call, const QueryRows& rows, const QueryBlock& block, Keys tile,
             const Band& band, RunningSoftmax* softmaxes) const;

  Operand operand_;
  Conversion q_, y_;
  Cache k_, v_;
  Sight sight_;
  bool is_masked_;  // the op is masked_attention
  float scale_;
  float softcap_ = 0;
  int64_t heads_, sharing_, tokens_, keys_;
  std::optional<Mask> mask_;
  std::optional<Encoding> sinks_;
  // With a slot for each thread.
  Buffer queries_, scores_, decoded_, panels_;
};

inline int64_t padded_row_bytes(int64_t length) {
  return round_up(length, row_step) * int64_t{sizeof(float)};
}

}  // namespace assay::neon
