// Times on an OpenCL queue, from whichever commands the driver stamps truly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "framework/worker/targets/device.h"
#include "framework/worker/targets/opencl_api.h"

namespace assay::worker {

// The commands whose times a driver gives truly. Some stamp a marker before the work ahead of it
// has ended, or never.
enum class TrueStamps : uint8_t { markers, fills, none };

// Overwrites `scratch`, and waits for the queue.
TrueStamps probe_stamps(cl_command_queue queue, cl_mem scratch, size_t scratch_bytes);

// `scratch` takes the tiny fills that stand in for markers.
std::unique_ptr<DeviceClock> opencl_clock(cl_command_queue queue, TrueStamps stamps,
                                          cl_mem scratch);

}  // namespace assay::worker
