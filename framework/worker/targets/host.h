#pragma once

#include <cstddef>
#include <memory>

#include "framework/worker/target.h"

namespace assay::worker {

// Also serves a device that is the host's own processor.
std::unique_ptr<CacheSweep> host_cache_sweep(size_t bytes);

}  // namespace assay::worker
