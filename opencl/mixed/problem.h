// fully_connected, matmul, matmul_nbits and expert_matmul with float activations, each as batches
// of one product: y[row, column] = the sum over the depth of x[row, step] * w[column, step].
// It is mixed in that w, or any f8, stays as it is stored, and is decoded in each run.
// The structs that kernels get are repeated in problem.cl.
#pragma once

#include <cstdint>
#include <limits>

#include "opencl/common/divisor.h"
#include "opencl/formats/runs.h"

namespace assay::opencl {

// Strides count elements. A row of w is a column of y.
struct Matrices {
  int64_t matrix_stride = 0;
  int64_t row_stride = 0;
  int64_t step_stride = 1;
  int32_t storage = 0;
  int32_t along_rows = 0;  // neighbouring rows are adjacent in memory, rather than steps
};

// Of integer weights: each span of a row stands for (code - zero) * scale.
struct Scaling {
  Divisor span;
  int32_t spans = 1;  // in a row
  int32_t scale_storage = absent;
  int32_t zero_storage = absent;
  float zero = 0;  // where there are no zero points
};

struct Mixed {
  Matrices x;
  Matrices w;
  Scaling scaling;
  int32_t batches = 1;
  int32_t rows = 0;
  int32_t columns = 0;
  int32_t depth = 0;
  int32_t y_storage = 0;
  int32_t bias_storage = absent;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  // With experts, each slot of a token is a batch of one row, and `routes` holds its expert.
  // Otherwise that holds each batch's matrix of x and of w.
  int32_t experts = 0;
  int32_t slots_per_row = 1;  // that share a row of x
  int32_t splits = 1;         // ranges of the depth, each summed by a work-group of its own
  int32_t split_depth = 0;
};

// One of the case's inputs, a table that prepare made, or nothing.
struct SideInput {
  Address in(const Call& call) const {
    if (input == absent) return table;
    return call.input(input);
  }

  int input = absent;
  Buffer table = {};
};

struct MixedProduct {
  template <typename... More>
  void launch(const Call& call, const Kernel& kernel, const Grid& grid, const More&... more) const {
    kernel(call, grid, call.input(0), call.input(1), scales.in(call), zero_points.in(call),
           bias.in(call), routes.in(call), call.output(), problem, more...);
  }

  Mixed problem;
  SideInput scales;
  SideInput zero_points;
  SideInput bias;
  SideInput routes;
};

// Declines any mix of dtypes that the kernels do not compute.
MixedProduct mixed_product_of(const Call& call);

// Whether the work repays the build of a program for these dtypes alone.
bool is_large(const Call& call, const Mixed& problem);
// The macros that specialized() in problem.cl reads, or none for a case that is not large.
std::vector<Define> specialization(const Call& call, const Mixed& problem);

}  // namespace assay::opencl
