#include "neon/attention/tile_products.h"
#include "neon/gemm/vectors.h"

namespace assay::neon {
namespace {

constexpr std::byte zeros[panel_sum_bytes] = {};

template <typename Real>
const Microkernel& microkernel_for() {
  return std::is_same_v<Real, Half> ? microkernel_fp16 : microkernel_f32;
}

template <typename Real>
void score(const Call& call, const Cache& keys, const QueryBlock& block, Keys tile) {
  const Microkernel& microkernel = microkernel_for<Real>();
  constexpr int64_t real_bytes = sizeof(Real), panel_columns = panel_sum_bytes / real_bytes;
  int64_t first_row = 0, end_row = 0;  // of those that see any of the panel
  for (int64_t key = tile.first; key < tile.end; key += panel_columns) {
    const Keys panel = Keys{key, key + panel_columns}.within(tile);
    while (end_row < block.rows && block.sights[end_row].first < panel.end) ++end_row;
    while (first_row < end_row && block.sights[first_row].end <= panel.first) ++first_row;
    const Matrix matrix{.rows = keys.rows(call, block.key_head, panel, block.decoded),
                        .transposed = true,
                        .depth = keys.row_length(),
                        .columns = panel.count()};
    pack_lanes(microkernel, keys.conversion(), matrix, block.panel);
    microkernel.multiply({.a = block.queries.at(first_row),
                          .rows = end_row - first_row,
                          .b = block.panel,
                          .lanes = matrix.depth,
                          .initial = {zeros},
                          .output = block.scores.at(first_row, (key - tile.first) * real_bytes),
                          .vectors = microkernel.vectors_for(panel.count())});
  }
}

// Adds the product in f16 to the f32 sums that are its output.
[[gnu::flatten]] void add_half_product(Strip strip) {
  alignas(16) std::byte storage[most_block_rows * panel_sum_bytes];
  Target parts{storage, panel_sum_bytes}, sums = strip.output;
  strip.initial = {zeros};
  strip.output = parts;
  microkernel_fp16.multiply(strip);
  for (int64_t left = strip.rows; left != 0; --left) {
    const auto* part = reinterpret_cast<const Half*>(take_row(parts));
    auto* sum = reinterpret_cast<float*>(take_row(sums));
    for (int vector = 0; vector < strip.vectors; ++vector, part += 8, sum += 8) {
      const float16x8_t halves = vld1q_f16(part);
      const float32x4_t low = load4(sum) + vcvt_f32_f16(vget_low_f16(halves));
      const float32x4_t high = load4(sum + 4) + vcvt_high_f32_f16(halves);
      store4(sum, low), store4(sum + 4, high);
    }
  }
}

template <typename Real>
void add_values(const Call& call, const Cache& values, const QueryBlock& block, Keys tile,
                std::span<const Band> bands) {
  const Microkernel& microkernel = microkernel_for<Real>();
  constexpr int64_t real_bytes = sizeof(Real), panel_columns = panel_sum_bytes / real_bytes;
  const Matrix matrix{.rows = values.rows(call, block.key_head, tile, block.decoded),
                      .transposed = false,
                      .depth = tile.count(),
                      .columns = values.row_length()};
  for (int64_t column = 0; column < matrix.columns; column += panel_columns) {
    const Matrix panel = matrix.panel(column, panel_columns, values.conversion().from_bytes());
    pack_lanes(microkernel, values.conversion(), panel, block.panel);
    for (const Band& band : bands) {
      const int64_t skipped = band.keys.first - tile.first;
      const Target sums = block.sums.at(band.first_row, column * int64_t{sizeof(float)});
      const Strip strip{.a = block.scores.at(band.first_row, skipped * real_bytes),
                        .rows = band.rows,
                        .b = block.panel + skipped * panel_sum_bytes,
                        .lanes = band.keys.count(),
                        .initial = sums,
                        .output = sums,
                        .vectors = microkernel.vectors_for(panel.columns)};
      if constexpr (std::is_same_v<Real, Half>) {
        add_half_product(strip);
      } else {
        microkernel.multiply(strip);
      }
    }
  }
}

}  // namespace

constinit const TileProducts panel_products{score<float>, add_values<float>};
constinit const TileProducts half_panel_products{score<Half>, add_values<Half>};

}  // namespace assay::neon
