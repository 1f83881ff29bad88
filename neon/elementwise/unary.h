// A unary op is a function of four f32 lanes. This runs it on every dtype.
#pragma once

#include "neon/elementwise/unary_rows.h"
#include "neon/kernel.h"

namespace assay::neon {

struct UnaryFunction {
  UnaryRow row;
  Coefficients coefficients;
};

// `lanes` takes a vector, and the Coefficients too if it has any. It may also take a Quartet.
template <typename Lanes>
UnaryFunction unary(Lanes lanes, Coefficients coefficients = {}) {
  return {unary_row<float32x4_t>(lanes), coefficients};
}

using HalfUnaryRow = UnaryRow HalfUnaryRows::*;

// Adds the op's kernels for the float and the 8-bit quantized dtypes, and with `halves` one that
// computes in f16, under that contract.
void add_unary(Plugin& plugin, const char* op, UnaryFunction (*choose)(const Call&),
               HalfUnaryRow halves = nullptr, const char* contract = "");

}  // namespace assay::neon
