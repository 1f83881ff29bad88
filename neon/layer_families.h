// The families of the small layers between a language model's products.
#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_logical_kernels(Plugin& plugin);
void add_gated_kernels(Plugin& plugin);
void add_rope_kernels(Plugin& plugin);
void add_residual_norm_kernels(Plugin& plugin);

}  // namespace assay::neon
