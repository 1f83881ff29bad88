// The forms of dequantize and gather whose x has a block format.
#pragma once

#include "opencl/common/family.h"

namespace assay::opencl {

Run prepare_block_dequantize(const Call& call);
Run prepare_block_gather(const Call& call);

}  // namespace assay::opencl
