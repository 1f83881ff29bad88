#include "framework/worker/targets/opencl_devices.h"

#include <cstring>
#include <string>

#include "framework/worker/stop.h"
#include "framework/worker/targets/oclgrind.h"
#include "framework/worker/targets/pocl.h"

namespace assay::worker {
namespace {

template <typename Query, typename Object>
std::string text_info(Query query, Object object, cl_uint name) {
  size_t size = 0;
  query(object, name, 0, nullptr, &size);
  std::string text(size, '\0');
  query(object, name, size, text.data(), nullptr);
  text.resize(std::strlen(text.c_str()));
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

const char* kind_of(cl_device_id id) {
  const auto type = device_info<cl_device_type>(id, CL_DEVICE_TYPE);
  if (type & CL_DEVICE_TYPE_GPU) return "gpu";
  return type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

std::vector<std::string> features_of(cl_device_id id) {
  const std::string extensions =
      " " + text_info(opencl().clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS) + " ";
  const auto has = [&](const std::string& extension) {
    return extensions.find(" " + extension + " ") != std::string::npos;
  };
  // From OpenCL 2.1 on, sub-groups need no extension. Older drivers leave the answer 0.
  constexpr cl_device_info max_num_sub_groups = 0x105c;
  const bool has_core_subgroups = device_info<cl_uint>(id, max_num_sub_groups) > 0;

  std::vector<std::string> features;
  if (has("cl_khr_fp16")) features.emplace_back("fp16");
  if (has("cl_khr_fp64")) features.emplace_back("fp64");
  if (has_core_subgroups || has("cl_khr_subgroups") || has("cl_intel_subgroups")) {
    features.emplace_back("subgroups");
  }
  if (has("cl_khr_integer_dot_product")) features.emplace_back("dotprod");
  if (device_info<cl_bool>(id, CL_DEVICE_IMAGE_SUPPORT)) features.emplace_back("images");
  return features;
}

}  // namespace

std::vector<cl_device_id> opencl_devices() {
  require_opencl_loader();
  cl_uint count = 0;
  if (opencl().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check_opencl(opencl().clGetPlatformIDs(count, platforms.data(), nullptr), "listing platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) {
      continue;
    }
    devices.resize(devices.size() + count);
    check_opencl(opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                                         devices.data() + devices.size() - count, nullptr),
                 "listing devices");
  }
  if (devices.empty()) {
    const std::string name = text_info(opencl().clGetPlatformInfo, platforms[0], CL_PLATFORM_NAME);
    fail("the OpenCL driver " + name + " offers no device" + pocl_cache_fault(name));
  }
  return devices;
}

protocol::Device describe_device(cl_device_id id) {
  const auto platform = device_info<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  protocol::Device device{
      .name = text_info(opencl().clGetDeviceInfo, id, CL_DEVICE_NAME),
      .kind = kind_of(id),
      .driver = text_info(opencl().clGetPlatformInfo, platform, CL_PLATFORM_VERSION) + ", driver " +
                text_info(opencl().clGetDeviceInfo, id, CL_DRIVER_VERSION),
      .cache_bytes = device_info<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
      .features = features_of(id)};
  recognise_oclgrind(device);
  return device;
}

}  // namespace assay::worker
