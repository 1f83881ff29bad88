// Every value of a dtype, numbered from the least to the greatest.
#pragma once

#include <assay/tensor.h>

#include <cstdint>
#include <span>

#include "framework/contract/contract.h"

namespace assay {

// An input's number in that order. NaNs lie beyond the infinity of their sign, and -0 before +0.
using Rank = int64_t;

// Both ends are included.
struct RankRange {
  Rank first = 0;
  Rank last = -1;

  int64_t size() const { return last - first + 1; }
  bool contains(Rank rank) const { return first <= rank && rank <= last; }
  bool overlaps(const RankRange& other) const { return first <= other.last && other.first <= last; }
};

class InputOrder {
 public:
  // For f32, or a float or quantized dtype of 8 or 16 bits.
  explicit InputOrder(const TensorType& type);

  DType dtype() const { return type_.dtype; }
  RankRange all() const { return {0, 2 * half_ - 1}; }
  // Whether it has so few values that each is always run.
  bool is_narrow() const { return half_ <= 1 << 15; }
  // The ranks in one power of two, or in a sixteenth of a quantized range.
  int64_t binade() const;

  double value(Rank rank) const;
  // Of the nearest value.
  Rank rank(double value) const;
  // Those that the dtype holds, as `assay validate` reads a domain. Both zeros count as one.
  RankRange ranks_within(const ValueRange& domain) const;
  // Sets all the tensor's elements. Those past the ranks repeat the last.
  void write(std::span<const Rank> ranks, Tensor& tensor) const;

 private:
  int64_t bits(Rank rank) const;

  TensorType type_;
  bool is_float_;
  int64_t half_;   // of the count of values
  int64_t least_;  // stored value, unless it is a float
};

}  // namespace assay
