// Rows of activations, quantized to int8 and laid out for the dot loops.
#pragma once

#include <vector>

#include "neon/gemm/operand.h"
#include "neon/lowbit/dot_loops.h"
#include "neon/vector/rows.h"

namespace assay::neon {

// Consecutive rows that are interleaved: from one row alone to a whole tile.
struct RowBundle {
  int64_t first;
  int64_t count;
};

class Int8Rows {
 public:
  // The sums and the totals are found only if they are asked for.
  Int8Rows(int64_t rows, int64_t depth, int64_t step_depth, bool has_sums);

  // Quantizes one row of a bundle. Each span gets the scale max|x| / 127.
  void set(const RowBundle& bundle, int64_t index, const Encoding& from, const std::byte* row);

  QuantizedRows from_step(const RowBundle& bundle, int64_t step) const {
    const int64_t before = bundle.first * steps_ + step * bundle.count;
    return {&codes_[before * step_depth_], &scales_[2 * before], &sums_[2 * before]};
  }
  // The sum of the quantized values of each step, which is what an offset multiplies. These rows
  // are not interleaved.
  Source totals(int64_t row, int64_t step) const {
    return {reinterpret_cast<const std::byte*>(&totals_[row * steps_ + step]),
            steps_ * int64_t{sizeof(float)}};
  }
  size_t bytes() const {
    return codes_.size() + (scales_.size() + sums_.size() + totals_.size()) * sizeof(float);
  }

 private:
  int64_t depth_;
  int64_t step_depth_;
  int64_t steps_;  // in a row, which is padded to whole spans
  bool has_sums_;
  std::vector<std::byte> codes_;
  std::vector<float> scales_;
  std::vector<float> sums_;
  std::vector<float> totals_;
};

}  // namespace assay::neon
