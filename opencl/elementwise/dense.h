// A GPU's program for one elementwise op or copy. Tensors in its cache come faster than the general
// kernels can work out where they are and what to do with them.
#pragma once

#include <array>
#include <optional>

#include "opencl/common/walk.h"

namespace assay::opencl {

enum class DenseFamily { copy, cast, simple, smooth, arithmetic, gated, plainly_gated };

struct DenseOp {
  DenseFamily family;
  int32_t op = 0;  // a case of that family's switch
  std::array<float, 4> parameters = {};
};

// The view's operands are the output, input 0 and, for an op that has one, input 1. Gives nothing
// unless the device is a GPU, the tensors are large enough to repay a program, the output is
// contiguous, and each of its vectors comes from one vector or one element of each input.
std::optional<Run> prepare_dense(const Call& call, const DenseOp& op, const Dimensions& view,
                                 int64_t input_origin = 0);

}  // namespace assay::opencl
