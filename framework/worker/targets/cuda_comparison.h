#pragma once

#include "framework/worker/targets/cuda_api.h"

namespace assay::worker::cuda {

// Compares on the device, and waits for it.
bool are_equal(Address one, Address other, uint64_t size, Stream stream);

}  // namespace assay::worker::cuda
