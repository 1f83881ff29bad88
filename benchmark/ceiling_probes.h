#pragma once

#include "framework/backend/backend.h"

namespace assay {

// Runs a plugin of ceilings/. Each of its kernels is one way to reach a ceiling, and the best one
// counts.
void measure_ceilings(const Backend& probes, int threads, DeviceInfo& device);

}  // namespace assay
