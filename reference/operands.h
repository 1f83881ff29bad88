// Reading the operands of ops that use each value many times.
#pragma once

#include <assay/op.h>
#include <assay/schema.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

// A tensor's real values. They are decoded once, unless the tensor is too large for each
// thread to keep a copy.
class Reals {
 public:
  explicit Reals(const Tensor& tensor);

  double operator[](int64_t index) const {
    return decoded_.empty() ? tensor_->real(index) : decoded_[index];
  }

 private:
  const Tensor* tensor_;
  std::vector<double> decoded_;
};

// The coordinates of a flat index in a shape of rank 4, named as in an image.
struct Pixel {
  int64_t batch, y, x, channel;
};
Pixel pixel_at(const Shape& shape, int64_t index);

// A float operand has the same dtype as a float `first`, and a quantized one is quantized too.
void require_same_kind(const TensorType& type, std::string_view name, const TensorType& first);

bool is_finite(const Tensor& tensor);

// Gives a tensor real values in [low, high).
void refill(Tensor& tensor, double low, double high, Random& random);

// Under the pattern `special`, where each output reads so many elements: leaves few enough NaNs
// and infinities that most outputs read none, and would show one that leaked.
void thin_specials(Tensor& tensor, Fill fill, double elements_read, Random& random);

inline constexpr int64_t most_kept_rows = 1 << 14;

// For an oracle with KeptRows, where more rows interleave than it keeps: blocks of a few whole
// rows. No blocks otherwise.
BlockOracle in_whole_rows(const Rows& rows, std::function<Oracle()> make_oracle);

// What an oracle has worked out for whole rows. Rising indices visit all the rows of one outer
// index in turn, so those are kept.
template <typename Summary>
class KeptRows {
 public:
  template <typename Summarize>
  const Summary& at(const Rows& rows, int64_t index, const Summarize& summarize) {
    const int64_t row = rows.row_of(index);
    kept_.resize(std::min(rows.inner, most_kept_rows));
    std::optional<Kept>& kept = kept_[row % kept_.size()];
    if (!kept || kept->row != row) kept = Kept{row, summarize(row)};
    return kept->summary;
  }

 private:
  struct Kept {
    int64_t row;
    Summary summary;
  };

  std::vector<std::optional<Kept>> kept_;
};

}  // namespace assay
