// OpenCL through a loader that is opened at run time, so that the worker also starts without one.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace assay::worker {

bool open_opencl_loader();
// Fails, naming the package, if there is none.
void require_opencl_loader();
void* find_opencl_function(const char* name);

#define ASSAY_OPENCL_FUNCTION(name) \
  decltype(::name)* name = reinterpret_cast<decltype(::name)*>(find_opencl_function(#name))
struct OpenclFunctions {
  ASSAY_OPENCL_FUNCTION(clGetPlatformIDs);
  ASSAY_OPENCL_FUNCTION(clGetPlatformInfo);
  ASSAY_OPENCL_FUNCTION(clGetDeviceIDs);
  ASSAY_OPENCL_FUNCTION(clGetDeviceInfo);
  ASSAY_OPENCL_FUNCTION(clCreateContext);
  ASSAY_OPENCL_FUNCTION(clCreateCommandQueue);
  ASSAY_OPENCL_FUNCTION(clCreateBuffer);
  ASSAY_OPENCL_FUNCTION(clReleaseMemObject);
  ASSAY_OPENCL_FUNCTION(clEnqueueWriteBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueReadBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueCopyBuffer);
  ASSAY_OPENCL_FUNCTION(clEnqueueMarkerWithWaitList);
  ASSAY_OPENCL_FUNCTION(clEnqueueFillBuffer);
  ASSAY_OPENCL_FUNCTION(clCreateProgramWithSource);
  ASSAY_OPENCL_FUNCTION(clBuildProgram);
  ASSAY_OPENCL_FUNCTION(clCreateKernel);
  ASSAY_OPENCL_FUNCTION(clSetKernelArg);
  ASSAY_OPENCL_FUNCTION(clEnqueueNDRangeKernel);
  ASSAY_OPENCL_FUNCTION(clGetEventProfilingInfo);
  ASSAY_OPENCL_FUNCTION(clReleaseEvent);
  ASSAY_OPENCL_FUNCTION(clFlush);
  ASSAY_OPENCL_FUNCTION(clFinish);
};
#undef ASSAY_OPENCL_FUNCTION

const OpenclFunctions& opencl();

// After an error a GPU's context is often lost for good, so the worker is replaced.
void check_opencl(cl_int status, const char* action);

template <typename Value>
Value device_info(cl_device_id device, cl_device_info name) {
  Value value{};
  opencl().clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

struct OpenclRelease {
  void operator()(cl_mem memory) const { opencl().clReleaseMemObject(memory); }
  void operator()(cl_event event) const { opencl().clReleaseEvent(event); }
};
using MemoryObject = std::unique_ptr<_cl_mem, OpenclRelease>;
using Event = std::unique_ptr<_cl_event, OpenclRelease>;

void enqueue_write(cl_command_queue queue, cl_mem memory, size_t offset,
                   std::span<const std::byte> source);
void enqueue_read(cl_command_queue queue, cl_mem memory, size_t offset,
                  std::span<std::byte> destination);
void enqueue_copy(cl_command_queue queue, cl_mem from, size_t from_offset, cl_mem to,
                  size_t to_offset, size_t size);
void enqueue_fill(cl_command_queue queue, cl_mem memory, size_t offset, size_t size, uint64_t word,
                  cl_event* event = nullptr);
void finish_queue(cl_command_queue queue);

// A small kernel of the worker's own. It lasts as long as the process, as its context does.
class OwnKernel {
 public:
  OwnKernel(cl_context context, const char* source, const char* name);

  template <typename... Arguments>
  void enqueue(cl_command_queue queue, size_t items, Arguments... arguments) const {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle
    (bind(index++, sizeof(Arguments), &arguments), ...);
    launch(queue, items);
  }

 private:
  void bind(cl_uint index, size_t size, const void* value) const;
  void launch(cl_command_queue queue, size_t items) const;

  cl_kernel kernel_ = nullptr;
};

}  // namespace assay::worker
