// The block form of an op whose element depends on one element of each input.
#pragma once

#include <assay/op.h>

#include <functional>
#include <span>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

// Gives as many consecutive elements as there is room for.
using StretchOracle = std::function<void(int64_t first, std::span<Bounded> elements)>;
// Divides the one output into stretches.
BlockOracle in_stretches(const Call& call, StretchOracle oracle);

// For one or two broadcast inputs so narrow that every combination of their values is worked out
// once, by `oracle`, and looked up. No blocks for other inputs, or for an output too small to gain.
BlockOracle from_table(const Call& call, const std::function<Oracle(const Call&)>& oracle);

// The real values of an input, seen at the output's shape.
class BroadcastReals {
 public:
  BroadcastReals(const Tensor& input, const Shape& output);

  std::vector<double> read(int64_t first, size_t count) const;

 private:
  const Tensor* input_;
  View view_;
};

}  // namespace assay
