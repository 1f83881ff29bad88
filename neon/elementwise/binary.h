// Runs a binary op's row function over broadcast tensors.
#pragma once

#include <algorithm>

#include "neon/elementwise/binary_rows.h"
#include "neon/operands.h"

namespace assay::neon {

// A short row that is broadcast down a tile, repeated so that many rows become one run.
class RepeatedRow {
 public:
  // Tensor 1 or 2 of the walk, or 0 if neither is such a row beside two dense tensors.
  static int find(const Walk& walk);
  RepeatedRow(const std::byte* row, int64_t bytes, int64_t tile_rows);

  static constexpr int64_t fewest_tile_rows = 8;
  const std::byte* data() const { return copies_; }
  int64_t rows() const { return rows_; }

 private:
  static constexpr int64_t capacity = 2048;

  int64_t rows_ = 1;
  alignas(16) std::byte copies_[capacity];
};

template <typename Row>
void run_repeating(const Walk& walk, const Tile& tile, int repeated, Operand a, Operand b,
                   std::byte* y, const Row& row) {
  const Offsets& steps = walk.rows().strides;
  Operand& short_row = repeated == 1 ? a : b;
  const RepeatedRow copies(short_row.data, tile.columns * walk.columns().strides[repeated],
                           tile.rows);
  short_row.data = copies.data();
  for (int64_t done = 0; done < tile.rows; done += copies.rows()) {
    row({a.data + done * steps[1], false}, {b.data + done * steps[2], false}, y + done * steps[0],
        std::min(copies.rows(), tile.rows - done) * tile.columns);
  }
}

// One element for each short row, spread along those rows so that many of them become one run.
class SpreadColumn {
 public:
  // Tensor 1 or 2 of the walk, or 0 if neither is such a column beside two dense tensors.
  static int find(const Call& call, const Walk& walk);
  SpreadColumn(const Call& call, const Walk& walk, int tensor, int64_t columns);

  // Returns the copies for that many rows, from `first` on.
  const std::byte* spread(const std::byte* first, int64_t rows);

  static constexpr int64_t fewest_tile_rows = 4;
  static constexpr int64_t most_rows = 32;

 private:
  static constexpr int64_t most_row_bytes = 64;

  int64_t step_;
  int64_t element_bytes_;
  int64_t row_bytes_;
  alignas(16) std::byte copies_[most_rows * most_row_bytes];
};

template <typename Row>
void run_spreading(const Call& call, const Walk& walk, const Tile& tile, int spread, Operand a,
                   Operand b, std::byte* y, const Row& row) {
  const Offsets& steps = walk.rows().strides;
  SpreadColumn column(call, walk, spread, tile.columns);
  for (int64_t done = 0; done < tile.rows; done += SpreadColumn::most_rows) {
    const int64_t rows = std::min(SpreadColumn::most_rows, tile.rows - done);
    const std::byte *left = a.data + done * steps[1], *right = b.data + done * steps[2];
    const std::byte*& elements = spread == 1 ? left : right;
    elements = column.spread(elements, rows);
    row({left, false}, {right, false}, y + done * steps[0], rows * tile.columns);
  }
}

// `row` works on the tensors as they are stored.
template <typename Row>
Run run_pairs(const Call& call, Row row) {
  const Walk walk = broadcast_walk(call);
  const int64_t size = call.output().size();
  if (size > 0 && size == walk.columns().size && size <= Walk::default_grain) {
    return [row, run = walk.columns()](const Call& each) {
      row({source_of(each, 0), run.strides[1] == 0}, {source_of(each, 1), run.strides[2] == 0},
          target_of(each), run.size);
    };
  }
  return [row, walk, repeated = RepeatedRow::find(walk),
          spread = SpreadColumn::find(call, walk)](const Call& each) {
    const std::byte *left = source_of(each, 0), *right = source_of(each, 1);
    std::byte* const output = target_of(each);
    walk.for_each_tile(each.threads(), Walk::default_grain, [&](const Tile& tile) {
      Operand a{left + tile.start[1], walk.columns().strides[1] == 0};
      Operand b{right + tile.start[2], walk.columns().strides[2] == 0};
      std::byte* y = output + tile.start[0];
      if (repeated != 0 && tile.rows >= RepeatedRow::fewest_tile_rows) {
        return run_repeating(walk, tile, repeated, a, b, y, row);
      }
      if (spread != 0 && tile.rows >= SpreadColumn::fewest_tile_rows) {
        return run_spreading(each, walk, tile, spread, a, b, y, row);
      }
      const Offsets steps = walk.rows().strides;
      for (int64_t rows = tile.rows; rows != 0; --rows) {
        row(a, b, y, tile.columns);
        y += steps[0], a.data += steps[1], b.data += steps[2];
      }
    });
  };
}

// For three tensors of one Q8 dtype. Each returns nothing for scales that it cannot take.
Run prepare_q8_sum(const Call& call, float sign_of_b);
Run prepare_q8_product(const Call& call);
Run prepare_q8_extreme(const Call& call, bool largest);

}  // namespace assay::neon
