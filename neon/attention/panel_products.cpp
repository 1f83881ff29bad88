#include "neon/attention/tile_products.h"

namespace assay::neon {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t panel_columns = panel_sum_bytes / float_bytes;
constexpr std::byte zeros[panel_sum_bytes] = {};

void score(const Call& call, const Cache& keys, const QueryBlock& block, Keys tile) {
  int64_t first_row = 0, end_row = 0;  // of those that see any of the panel
  for (int64_t key = tile.first; key < tile.end; key += panel_columns) {
    const Keys panel = Keys{key, key + panel_columns}.within(tile);
    while (end_row < block.rows && block.sights[end_row].first < panel.end) ++end_row;
    while (first_row < end_row && block.sights[first_row].end <= panel.first) ++first_row;
    const Matrix matrix{.rows = keys.rows(call, block.key_head, panel, block.decoded),
                        .transposed = true,
                        .depth = keys.row_length(),
                        .columns = panel.count()};
    pack_lanes(microkernel_f32, keys.conversion(), matrix, block.panel);
    microkernel_f32.multiply(
        {.a = block.queries.at(first_row),
         .rows = end_row - first_row,
         .b = block.panel,
         .lanes = matrix.depth,
         .initial = {zeros},
         .output = block.scores.at(first_row, (key - tile.first) * float_bytes),
         .vectors = microkernel_f32.vectors_for(panel.count())});
  }
}

void add_values(const Call& call, const Cache& values, const QueryBlock& block, Keys tile,
                std::span<const Band> bands) {
  const Matrix matrix{.rows = values.rows(call, block.key_head, tile, block.decoded),
                      .transposed = false,
                      .depth = tile.count(),
                      .columns = values.row_length()};
  for (int64_t column = 0; column < matrix.columns; column += panel_columns) {
    const Matrix panel = matrix.panel(column, panel_columns, values.conversion().from_bytes());
    pack_lanes(microkernel_f32, values.conversion(), panel, block.panel);
    for (const Band& band : bands) {
      const int64_t skipped = band.keys.first - tile.first;
      const Target sums = block.sums.at(band.first_row, column * float_bytes);
      microkernel_f32.multiply({.a = block.scores.at(band.first_row, skipped * float_bytes),
                                .rows = band.rows,
                                .b = block.panel + skipped * panel_sum_bytes,
                                .lanes = band.keys.count(),
                                .initial = sums,
                                .output = sums,
                                .vectors = microkernel_f32.vectors_for(panel.columns)});
    }
  }
}

}  // namespace

constinit const TileProducts panel_products{score, add_values};

}  // namespace assay::neon
