#include "neon/attention/block_attention.h"

#include <array>

#include "neon/operands.h"
#include "neon/vector/functions.h"

namespace assay::neon {
namespace {

constexpr int mask_input = 3;
constexpr int sinks_input = 4;
// With more, packing a tile pays.
constexpr int64_t most_direct_rows = 16;
// Rows that see different keys take those of all in their band. This is two tiles of the
// microkernel.
constexpr int64_t band_rows = 10;
// The softmax pads a row, and an odd number of cache lines spreads the rows over the cache's sets.
constexpr int64_t score_stride = (tile_keys + row_step) * sizeof(float);

using Bands = std::array<Band, divide_up(most_block_rows, band_rows)>;

// Leaves out the rows that see none of the tile, and joins bands that take the same keys.
std::span<const Band> find_bands(const QueryBlock& block, Keys tile, int64_t height, Bands& bands) {
  size_t count = 0;
  for (int64_t row = 0; row < block.rows; row += height) {
    const int64_t rows = std::min(height, block.rows - row);
    const Keys keys = Keys{block.sights[row].first, block.sights[row + rows - 1].end}.within(tile);
    if (keys.count() <= 0) continue;
    if (count != 0 && bands[count - 1].keys == keys) {
      bands[count - 1].rows += rows;
    } else {
      bands[count++] = {row, rows, keys};
    }
  }
  return {bands.data(), count};
}

Keys part_of(Keys keys, KeyShare share) {
  const int64_t length = round_up(divide_up(keys.count(), share.count), row_step);
  const int64_t first = keys.first + share.index * length;
  return Keys{first, first + length}.within(keys);
}

}  // namespace

BlockAttention::BlockAttention(const Call& call, int64_t block_rows, Operand operand)
    : operand_(operand),
      q_(call.input(0), operand),
      y_(Operand::f32, call.output()),
      k_(call, 1, operand),
      v_(call, 2, operand),
      sight_(call),
      is_masked_(call.op() == "masked_attention"),
      scale_(static_cast<float>(call.real("scale"))),
      heads_(call.input(0).dim(1)),
      sharing_(heads_ / std::max<int64_t>(call.input(1).dim(1), 1)),
      tokens_(call.input(0).dim(2)),
      keys_(call.input(1).dim(2)) {
  if (is_masked_) softcap_ = static_cast<float>(call.real("softcap"));
  if (call.input_count() > sinks_input) sinks_ = encoding_of(call.input(sinks_input), float_dtypes);
  if (call.output().size() == 0) return;
  if (call.input_count() > mask_input && call.input(mask_input).size() > 0) {
    const int64_t logits[] = {call.input(0).dim(0), heads_, tokens_, keys_};
    mask_.emplace(call.input(mask_input), logits);
  }
  const int threads = call.threads();
  const int64_t tile = std::min(tile_keys, keys_);
  queries_ = Buffer(threads, block_rows * padded_row_bytes(k_.row_length()));
  scores_ = Buffer(threads, block_rows * score_stride);
  decoded_ = Buffer(threads, tile * std::max(k_.decoded_row_bytes(), v_.decoded_row_bytes()));
  if (&products_for(block_rows) == &direct_products) return;
  panels_ = Buffer(threads, std::max(k_.row_length(), tile) * panel_sum_bytes);
}

size_t BlockAttention::bytes() const {
  return queries_.bytes() + scores_.bytes() + decoded_.bytes() + panels_.bytes();
}

Keys BlockAttention::seen_by(const QueryRows& rows) const {
  return {sight_.of(token_of(rows, 0)).first, sight_.of(token_of(rows, rows.count - 1)).end};
}

// Calls visit(the head's rows of the block, the first of them in q and y, their count).
template <typename Visit>
void BlockAttention::for_each_head(const QueryRows& rows, Target of_block, Visit visit) const {
  if (tokens_ == 1) return visit(of_block, query_of(rows, 0), rows.count);
  for (int64_t row = 0; row < std::min(sharing_, rows.count); ++row) {
    const Target of_head{of_block.at(row).data, of_block.stride * sharing_};
    visit(of_head, query_of(rows, row), divide_up(rows.count - row, sharing_));
  }
}

// A sink is the first logit.
RunningSoftmax BlockAttention::sink_of(const Call& call, int64_t head) const {
  float sink = 0;
  sinks_->decode(sinks_->at(source_of(call, sinks_input), head % heads_), &sink, 1);
  return {.largest = sink, .total = sink == -infinity ? 0.0F : 1.0F};
}

const TileProducts& BlockAttention::products_for(int64_t rows) const {
  if (operand_ == Operand::f16) return half_panel_products;
  return rows <= most_direct_rows ? direct_products : panel_products;
}

void BlockAttention::attend(const Call& call, const QueryRows& rows, KeyShare share,
                            const PartialResult& result, int thread) {
  const TileProducts& products = products_for(rows.count);
  const bool is_direct = &products == &direct_products;
  const int64_t depth = k_.row_length();
  Keys sights[most_block_rows];
  const QueryBlock block{.key_head = rows.key_head,
                         .rows = rows.count,
                         .sights = sights,
                         .queries = {queries_[thread], padded_row_bytes(depth)},
                         .scores = {scores_[thread], score_stride},
                         .sums = result.sums,
                         .decoded = decoded_[thread],
                         .panel = is_direct ? nullptr : panels_[thread]};
  const Source q{source_of(call), depth * q_.from_bytes()};
  for_each_head(rows, block.queries, [&](Target queries, int64_t first, int64_t count) {
    q_(q.at(first), queries, count, depth);
  });
  std::fill_n(block.sums.data, rows.count * block.sums.stride, std::byte{});
  for (int64_t row = 0; row < rows.count; ++row) {
    sights[row] = sight_.of(token_of(rows, row));
    result.softmaxes[row] = {.largest = -infinity, .total = 0};
    if (sinks_ && share.index == 0) result.softmaxes[row] = sink_of(call, head_of(rows, row));
  }

  const int64_t band_height = is_direct ? rows.count : band_rows;
  const Keys keys = part_of(seen_by(rows), share);
  for (int64_t key = keys.first; key < keys.end; key += tile_keys) {
    const Keys tile = Keys{key, key + tile_keys}.within(keys);
    Bands storage;
    const std::span<const Band> bands = find_bands(block, tile, band_height, storage);
    products.score(call, k_, block, tile);
    for (const Band& band : bands) {
      if (operand_ == Operand::f16) {
        weigh<Half>(call, rows, block, tile, band, result.softmaxes);
      } else {
        weigh<float>(call, rows, block, tile, band, result.softmaxes);
      }
    }
    products.add_values(call, v_, block, tile, bands);
  }
}

// From a band's scores to their weights. Those of the keys that a row does not see are 0.
template <typename Real>
void BlockAttention::weigh(const Call& call, const QueryRows& rows, const QueryBlock& block,
                           Keys tile, const Band& band, RunningSoftmax* softmaxes) const {
  const bool is_scaled_first = mask_ || softcap_ != 0;
  const float later_scale = is_scaled_first ? 1 : scale_;
  for (int64_t row = band.first_row; row < band.first_row + band.rows; ++row) {
    const auto place_of = [&](int64_t key) {
      return reinterpret_cast<Real*>(block.scores.at(row).data) + (key - tile.first);
    };
    const Keys seen = block.sights[row].within(band.keys);
    Real* const scores = place_of(seen.first);
    if (seen.count() > 0) {
      if constexpr (std::is_same_v<Real, float>) {
        if (is_scaled_first) scale_scores(scores, seen.count(), scale_, softcap_);
        if (mask_) {
          const int64_t index = query_of(rows, row) * keys_ + seen.first;
          mask_->add(call.input(mask_input), index, seen.count(), scores);
        }
      }
      softmaxes[row].take(scores, seen.count(), later_scale, floats(block.sums.at(row)),
                          v_.row_length());
    }
    std::fill(place_of(band.keys.first), scores, Real{});
    std::fill(place_of(seen.end), place_of(band.keys.end), Real{});
  }
}

void BlockAttention::finish(const Call& call, const QueryRows& rows,
                            const PartialResult& result) const {
  const int64_t width = v_.row_length();
  for (int64_t row = 0; row < rows.count; ++row) {
    // A query that saw no key keeps its zeros. Plain attention has no such rule.
    if (is_masked_ && result.softmaxes[row].total == 0) continue;
    result.softmaxes[row].normalize(floats(result.sums.at(row)), width);
  }
  const Target y{target_of(call), width * y_.to_bytes()};
  for_each_head(rows, result.sums, [&](Target sums, int64_t first, int64_t count) {
    y_(sums, y.at(first), count, width);
  });
}

}  // namespace assay::neon
