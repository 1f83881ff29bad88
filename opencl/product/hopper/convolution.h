// Each of the four products as the one thing that the kernel computes: a batch of convolutions
// whose operands the copy engine can read. A matrix product has a window of one tap.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "opencl/product/hopper/operand.h"

namespace assay::opencl::hopper {

struct Convolution {
  Operand a;
  Operand b;
  View y;
  bool is_matrix_product = false;
  // Such an operand is a plain matrix with the depth along x, and its rows as channels.
  bool a_along_rows = false;
  bool b_along_rows = false;
  int64_t channels = 0;  // the depth of one tap
  // More than one where they are the phases of a transposed convolution.
  std::vector<Slide> down;
  std::vector<Slide> across;
  std::vector<std::array<int32_t, 2>> pairs;  // for each batch, its matrix of a and of b
  int64_t channels_per_batch = 0;             // of the bias
};

// The copy engine takes every n-th pixel for n up to this.
inline constexpr int64_t longest_stride = 8;

// For a case without an empty tensor.
Convolution convolution_of(const Call& call);

}  // namespace assay::opencl::hopper
