// Reading the operands of ops that use each value many times.
#pragma once

#include <assay/op.h>
#include <assay/schema.h>

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

// A tensor's real values. They are decoded once, unless the tensor is so large that only a sample
// of the outputs will be asked for.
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

// Gives a tensor real values in [low, high).
void refill(Tensor& tensor, double low, double high, Random& random);

// Under the pattern `special`, where each output reads so many elements: leaves few enough NaNs
// and infinities that most outputs read none, and would show one that leaked.
void thin_specials(Tensor& tensor, Fill fill, double elements_read, Random& random);

// What an oracle has worked out for whole rows. Rising indices visit all the rows of one outer
// index in turn, so those are kept.
template <typename Summary>
class KeptRows {
 public:
  template <typename Summarize>
  const Summary& at(const Rows& rows, int64_t index, const Summarize& summarize) {
    const int64_t row = rows.row_of(index);
    if (!kept_.empty() && kept_.begin()->first / rows.inner != row / rows.inner) kept_.clear();
    auto found = kept_.find(row);
    if (found == kept_.end()) found = kept_.emplace(row, summarize(row)).first;
    return found->second;
  }

 private:
  std::map<int64_t, Summary> kept_;
};

}  // namespace assay
