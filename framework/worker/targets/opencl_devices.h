// The OpenCL devices of the worker's machine.
#pragma once

#include <vector>

#include "framework/protocol/messages.h"
#include "framework/worker/targets/opencl_api.h"

namespace assay::worker {

std::vector<cl_device_id> opencl_devices();
protocol::Device describe_device(cl_device_id id);

}  // namespace assay::worker
