#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_indexed_gather_kernels(Plugin& plugin);
void add_scatter_kernels(Plugin& plugin);

}  // namespace assay::neon
