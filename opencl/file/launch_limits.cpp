#include "opencl/file/launch_limits.h"

#include <algorithm>
#include <vector>

namespace assay::opencl_file {

size_t group_limit(const cl::Kernel& kernel, const cl::Device& device) {
  return std::min(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device),
                  device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
}

std::string exceeded_limit(const cl::Kernel& kernel, const cl::Device& device,
                           const cl::NDRange& local) {
  using std::to_string;
  size_t items = 1;
  for (size_t axis = 0; axis < local.dimensions(); ++axis) items *= local.get()[axis];
  const size_t most_items = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
  if (items > most_items) {
    return "local: gives work-groups of " + to_string(items) +
           ", but the device allows this kernel " + to_string(most_items) +
           " (CL_KERNEL_WORK_GROUP_SIZE); the header can ask group_limit()";
  }
  const std::vector<size_t> most_along = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  for (size_t axis = 0; axis < local.dimensions(); ++axis) {
    if (local.get()[axis] <= most_along.at(axis)) continue;
    return "local: gives " + to_string(local.get()[axis]) + " in dimension " + to_string(axis) +
           ", but the device allows " + to_string(most_along[axis]) +
           " there (CL_DEVICE_MAX_WORK_ITEM_SIZES)";
  }
  const cl_ulong bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
  const cl_ulong most_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  if (bytes > most_bytes) {
    return "the kernel needs " + to_string(bytes) + " bytes of local memory, but the device has " +
           to_string(most_bytes) + " (CL_DEVICE_LOCAL_MEM_SIZE)";
  }
  return {};
}

}  // namespace assay::opencl_file
