#pragma once

#include "neon/kernel.h"

namespace assay::neon {

void add_online_attention_kernels(Plugin& plugin);

}  // namespace assay::neon
