#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_cumsum_kernels(Plugin& plugin);
void add_causal_conv_kernels(Plugin& plugin);
void add_gated_delta_kernels(Plugin& plugin);
void add_ssm_scan_kernels(Plugin& plugin);

}  // namespace assay::neon
