// The kernels on packed weights.
#pragma once

#include "opencl/packed/layout.h"

namespace assay::opencl {

// SCALING in fragments.cl.
enum class ScalesOf : int32_t { groups, chunks, weights };

// The 16-bit float whose parts hold x exactly.
inline AssayDType exact_operand(const Call& call) {
  return call.input(0).dtype() == ASSAY_F16 ? ASSAY_F16 : ASSAY_BF16;
}

inline int64_t parts_of_x(const Mixed& problem) { return problem.x.storage == ASSAY_F32 ? 3 : 1; }

Run prepare_few_rows(const Call& call, const MixedProduct& product);
// `rounds_weights` to the dtype of x, or with an f32 x both operands to f16.
Run prepare_many_rows(const Call& call, const MixedProduct& product, bool rounds_weights);

}  // namespace assay::opencl
