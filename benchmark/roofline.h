// Each device's limits, and how near a result comes to them.
#pragma once

#include "framework/backend/backend.h"
#include "framework/results/results.h"

namespace assay {

// Sets the memory and f32 multiply-add ceilings of a backend's OpenCL device, or of its host on
// `threads` threads. They are measured once for each device and then remembered, unless `afresh`.
// One that cannot be measured stays 0.
void find_ceilings(const Backend& backend, const BackendOptions& options,
                   const TargetTraits& target, int threads, bool afresh, DeviceInfo& device);

// Gives a timed result its share of the limit, and above the limit the likely cause.
void place_on_roofline(const DeviceInfo& device, Result& result);

}  // namespace assay
