// What a device allows a launch of one kernel.
#pragma once

#include <cstddef>
#include <string>

#include "opencl/file/bindings.h"

namespace assay::opencl_file {

// The most work-items in a group of one dimension.
size_t group_limit(const cl::Kernel& kernel, const cl::Device& device);

// Names the limit that groups of this size exceed, with the kernel's arguments as they are set.
// Empty if there is none.
std::string exceeded_limit(const cl::Kernel& kernel, const cl::Device& device,
                           const cl::NDRange& local);

}  // namespace assay::opencl_file
