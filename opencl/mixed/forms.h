// The two forms of a mixed product, and the kernels that choose between them.
#pragma once

#include "opencl/mixed/problem.h"

namespace assay::opencl {

// For few rows. It fits any device.
bool suits_streaming(const Mixed& problem);
Run prepare_streamed(const Call& call, const MixedProduct& product);

// For many rows.
bool has_room_for_tiles(const Call& call);
Run prepare_tiles(const Call& call, MixedProduct product);

}  // namespace assay::opencl
