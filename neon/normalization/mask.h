// The mask of a softmax or of attention, broadcast to the shape of the logits.
#pragma once

#include <span>

#include "neon/kernel.h"
#include "neon/runtime/walk.h"

namespace assay::neon {

class Mask {
 public:
  // Declines one that is neither bool nor a float.
  Mask(const Tensor& mask, std::span<const int64_t> logits_shape);

  // Adds the mask to the logits from the flat index `first` on. False adds -inf.
  void add(const Tensor& mask, int64_t first, int64_t count, float* logits) const;

 private:
  int64_t place_of(int64_t index) const;

  Axes axes_;  // with the mask's strides, in elements
};

}  // namespace assay::neon
