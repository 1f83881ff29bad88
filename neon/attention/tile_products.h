// The two products of attention, for a block of queries and a tile of keys.
#pragma once

#include <span>

#include "neon/attention/cache.h"

namespace assay::neon {

// Enough to pay for packing the keys and values, while the scores stay in the L2 cache.
inline constexpr int64_t most_block_rows = 120;
inline constexpr int64_t tile_keys = 256;
// Rows of queries and of sums are padded to a multiple of this many floats.
inline constexpr int64_t row_step = 16;

// Queries that use one head of keys and values, and the memory for them. Sums are floats, and
// the other rows are too unless the products are in f16.
struct QueryBlock {
  int64_t key_head;  // over all batches
  int64_t rows;
  const Keys* sights;  // of each row
  Target queries;      // padded with zeros
  Target scores;       // or the weights that they become, from the tile's first key on
  Target sums;
  std::byte* decoded;  // for a tile's rows of either cache
  std::byte* panel;    // of keys or of values
};

// Consecutive rows of a block, and the keys of a tile that any of them sees.
struct Band {
  int64_t first_row;
  int64_t rows;
  Keys keys;
};

struct TileProducts {
  // Writes each query's products with at least the keys that it sees.
  void (*score)(const Call& call, const Cache& keys, const QueryBlock& block, Keys tile);
  // Adds the values of each band's keys, times their weights, to its sums.
  void (*add_values)(const Call& call, const Cache& values, const QueryBlock& block, Keys tile,
                     std::span<const Band> bands);
};

// These pack the tile into panels, for the microkernel of all matrix products.
extern const TileProducts panel_products;
// The same in f16, for queries and scores of f16. Only the sums of one tile are in f16.
extern const TileProducts half_panel_products;
// These read it as stored, which is faster for a few queries.
extern const TileProducts direct_products;

inline float* floats(Target view) { return reinterpret_cast<float*>(view.data); }

}  // namespace assay::neon
