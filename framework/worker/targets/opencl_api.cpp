#include "framework/worker/targets/opencl_api.h"

#include <dlfcn.h>

#include <string>

#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// Many drivers find memory for a buffer only when it is first written.
void check_first_use(cl_int status, const char* action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    decline(std::string("the device has no room for the case: its memory ran out while ") + action);
  }
  check_opencl(status, action);
}

}  // namespace

bool open_opencl_loader() {
  static const bool opened = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL) != nullptr ||
                             dlopen("libOpenCL.so", RTLD_NOW | RTLD_GLOBAL) != nullptr;
  return opened;
}

void require_opencl_loader() {
  if (!open_opencl_loader())
    fail("there is no OpenCL loader; install the package ocl-icd-libopencl1");
}

// Looked up in the whole process and not in the loader, because a sanitizer preloads its own.
void* find_opencl_function(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) fail(std::string("the OpenCL loader lacks ") + name);
  return address;
}

const OpenclFunctions& opencl() {
  static const OpenclFunctions functions;
  return functions;
}

void check_opencl(cl_int status, const char* action) {
  if (status != CL_SUCCESS) crash("OpenCL error " + std::to_string(status) + " while " + action);
}

void enqueue_write(cl_command_queue queue, cl_mem memory, size_t offset,
                   std::span<const std::byte> source) {
  check_first_use(opencl().clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, source.size(),
                                                source.data(), 0, nullptr, nullptr),
                  "writing a tensor");
}

void enqueue_read(cl_command_queue queue, cl_mem memory, size_t offset,
                  std::span<std::byte> destination) {
  check_opencl(opencl().clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, destination.size(),
                                            destination.data(), 0, nullptr, nullptr),
               "reading a tensor back, as after an access out of bounds");
}

void enqueue_copy(cl_command_queue queue, cl_mem from, size_t from_offset, cl_mem to,
                  size_t to_offset, size_t size) {
  check_opencl(opencl().clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, 0,
                                            nullptr, nullptr),
               "copying a tensor");
}

void enqueue_fill(cl_command_queue queue, cl_mem memory, size_t offset, size_t size, uint64_t word,
                  cl_event* event) {
  check_first_use(opencl().clEnqueueFillBuffer(queue, memory, &word, sizeof word, offset,
                                               size / sizeof word * sizeof word, 0, nullptr, event),
                  "filling a buffer");
}

void finish_queue(cl_command_queue queue) {
  check_opencl(opencl().clFinish(queue), "waiting for the queue, as after an access out of bounds");
}

OwnKernel::OwnKernel(cl_context context, const char* source, const char* name) {
  constexpr const char* action = "building a kernel of assay's own";
  cl_int status = CL_SUCCESS;
  cl_program program = opencl().clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check_opencl(status, action);
  check_opencl(opencl().clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), action);
  kernel_ = opencl().clCreateKernel(program, name, &status);
  check_opencl(status, action);
}

void OwnKernel::bind(cl_uint index, size_t size, const void* value) const {
  check_opencl(opencl().clSetKernelArg(kernel_, index, size, value), "setting an argument");
}

void OwnKernel::launch(cl_command_queue queue, size_t items) const {
  check_opencl(opencl().clEnqueueNDRangeKernel(queue, kernel_, /*work_dim=*/1, nullptr, &items,
                                               nullptr, 0, nullptr, nullptr),
               "launching a kernel of assay's own");
}

}  // namespace assay::worker
