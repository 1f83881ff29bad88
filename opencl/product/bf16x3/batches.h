// A case's products as launches of product.cl. The phases of a transposed convolution that have the
// same rows become batches of one launch.
#pragma once

#include <cstdint>
#include <vector>

#include "opencl/product/problem.h"

namespace assay::opencl::bf16x3 {

inline constexpr int64_t stage_depth = 32;

// All in which one batch may differ from another. Batch in share.cl.
struct Batch {
  int64_t a_start;
  int64_t b_start;
  int64_t y_start;
  Divisor window_width;
  int32_t channel;  // the output's, of its first column
  int32_t top;
  int32_t left;
  int32_t depth;
};

// How the kernel reads an operand: a Layout, or spaced_taps.
struct Reading {
  int64_t layout;
  bool in_vectors;
};

inline constexpr int64_t spaced_taps = 3;

struct Launch {
  Problem problem;  // its depth is that of the deepest batch
  std::vector<Batch> batches;
  Reading a;
  Reading b;
};

// Declines a case in which a sum has too few terms for the tensor cores' error to fit its bound.
std::vector<Launch> launches_of(const Call& call);

}  // namespace assay::opencl::bf16x3
