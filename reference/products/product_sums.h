// Many sums of products at once, as a blocked matrix product. It gives what Sum would.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace assay {

struct Range {
  int64_t first = 0;
  int64_t count = 0;
};

// An operand is a set of lines of equal depth. This reads a part of some lines, one after another.
using LineReader = std::function<void(Range lines, Range depth, std::span<double> values)>;

// Lines of a tensor that start at `first` and each `line_stride` further. One of the strides is 1.
LineReader tensor_lines(const Tensor& tensor, int64_t first, int64_t line_stride,
                        int64_t depth_stride);

// The sum of the products of each of some left lines, its row, with each of some right ones, its
// column. Totals are summed in double precision. Magnitudes and squares, which only size a bound,
// may be up to 2^-15 too large, and only one line's zeros are counted.
class ProductSums {
 public:
  // The side of a tile that is worth the reading of its lines.
  static constexpr int64_t best_side = 384;

  ProductSums(const LineReader& left, Range rows, const LineReader& right, Range columns,
              int64_t depth);

  // Rows and columns count from the first of their ranges.
  Sum::Totals at(int64_t row, int64_t column) const;

 private:
  class Panels;

  void add_finite_terms(const Panels& left, const Panels& right);
  void add_other_terms(const Panels& left, const Panels& right);

  int64_t depth_;
  int64_t stride_;  // between rows of these sums
  std::vector<double> finite_totals_, magnitudes_, squares_;
  std::vector<double> other_totals_;  // of the terms that are not finite; empty if there are none
  std::vector<uint8_t> integer_rows_, integer_columns_;
  std::vector<int64_t> zeros_in_rows_, zeros_in_columns_;
};

// A batch of matrices, divided into tiles for ProductSums.
class Tiles {
 public:
  struct Tile {
    int64_t matrix;
    Range rows;
    Range columns;
  };

  Tiles(int64_t matrices, int64_t rows, int64_t columns);

  int64_t count() const { return matrices_ * down_ * across_; }
  Tile operator[](int64_t number) const;

 private:
  int64_t matrices_, rows_, columns_;
  int64_t down_, across_;
};

}  // namespace assay
