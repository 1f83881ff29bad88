// Conversions from and to the forms that language models keep their weights and activations in.
#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_packed_cast_kernels(Plugin& plugin);
void add_block_dequantize_kernels(Plugin& plugin);
void add_dynamic_quantize_kernels(Plugin& plugin);

}  // namespace assay::neon
