// The products on tensor cores that take only f16 and bf16.
#pragma once

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// Tensor cores truncate as they accumulate, which an output of more bits would show.
inline void require_16_bits_throughout(const Call& call) {
  const AssayDType dtype = call.input(0).dtype();
  const bool has_one_dtype = call.input(1).dtype() == dtype && call.output().dtype() == dtype;
  require(dtype != ASSAY_F32 && has_one_dtype, "needs f16 or bf16 throughout");
}

void add_tma_products(plugin::Plugin& plugin);
void add_few_channels(plugin::Plugin& plugin);

}  // namespace assay::opencl
