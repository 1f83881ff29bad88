// What products and convolutions share. Operands are floats and sums are doubles, which hold 8-bit
// arithmetic exactly, so one general path serves every dtype.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/score/score.h"

namespace score::layers {

using Sums = std::vector<double>;

// The values of a float tensor, or the stored values of a quantized one less their zero points.
Floats centred(const Tensor& tensor);
// Whether a quantized tensor is signed, with no zero point but 0.
bool is_symmetric(const Tensor& tensor);
// Rounds real values to the dtype of `y`.
void store_reals(const Tensor& y, const Sums& values);

inline double dot(const float* a, const float* b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += double{a[i]} * b[i];
  return sum;
}

// An output is clamp((sum + bias) * scale), with a bias and a scale for each channel.
struct Layer {
  explicit Layer(const Call& call);

  void finish();

  Tensor y;
  int64_t filters;  // the channels of y
  Floats x;
  Floats w;
  Sums sums;
  Sums bias;
  Sums scales;
  double low = -INFINITY;
  double high = INFINITY;
};

}  // namespace score::layers
