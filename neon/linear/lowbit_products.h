#pragma once

#include "neon/kernel.h"

namespace assay::neon {

// fully_connected on quantized weights under float activations, matmul_nbits and expert_matmul.
void add_lowbit_product_kernels(Plugin& plugin);

}  // namespace assay::neon
