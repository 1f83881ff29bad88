// No plugin, but a library to preload into a worker, where it makes the OpenCL device a small one.
// It reports each limit that is set, and refuses what goes beyond it.
//
//   SMALL_GPU             set: the device is a GPU
//   SMALL_GROUP           work-items in a group, on the device
//   SMALL_WIDTH           the same in each dimension
//   SMALL_KERNEL_GROUPS   the same for a kernel. Of a list such as 16,48, each name picks one.
//   SMALL_LOCAL           bytes of local memory
//   SMALL_LOCAL_OVERHEAD  how many of them the driver adds to every kernel
//   SMALL_BUFFER          bytes in a buffer
//   SMALL_EXTENSIONS      the device's extensions, beyond which it has nothing of OpenCL 2.1
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define FIND_REAL(name)   \
  __typeof__(name)* real; \
  *(void**)&real = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name)

static size_t setting(const char* name, size_t otherwise) {
  const char* text = getenv(name);
  return text == NULL ? otherwise : strtoul(text, NULL, 10);
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t group_limit(cl_kernel kernel) {
  const size_t for_device = setting("SMALL_GROUP", SIZE_MAX);
  char* list = getenv("SMALL_KERNEL_GROUPS");
  if (list == NULL) return for_device;
  size_t limits[8];
  size_t count = 0;
  do {
    limits[count++] = strtoul(list, &list, 10);
  } while (count < 8 && *list++ == ',');
  char name[128] = "";
  FIND_REAL(clGetKernelInfo);
  real(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  return least(for_device, limits[strlen(name) % count]);
}

static cl_int give_text(const char* text, size_t size, void* value, size_t* size_needed) {
  if (size_needed != NULL) *size_needed = strlen(text) + 1;
  if (value == NULL) return CL_SUCCESS;
  if (size <= strlen(text)) return CL_INVALID_VALUE;
  memcpy(value, text, strlen(text) + 1);
  return CL_SUCCESS;
}

EXPORT cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                              size_t* size_needed) {
  const char* extensions = getenv("SMALL_EXTENSIONS");
  if (name == CL_DEVICE_EXTENSIONS && extensions != NULL) {
    return give_text(extensions, size, value, size_needed);
  }
  const cl_device_info max_num_sub_groups = 0x105c;
  if (name == max_num_sub_groups && extensions != NULL) return CL_INVALID_VALUE;
  FIND_REAL(clGetDeviceInfo);
  const cl_int status = real(device, name, size, value, size_needed);
  if (status != CL_SUCCESS || value == NULL) return status;
  cl_ulong* const number = value;
  size_t* const sizes = value;
  if (name == CL_DEVICE_TYPE && getenv("SMALL_GPU") != NULL) *number = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_LOCAL_MEM_SIZE) *number = setting("SMALL_LOCAL", *number);
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *number = setting("SMALL_BUFFER", *number);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) *sizes = setting("SMALL_GROUP", *sizes);
  if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES) {
    for (int i = 0; i < 3; ++i) sizes[i] = setting("SMALL_WIDTH", sizes[i]);
  }
  return status;
}

EXPORT cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info name, size_t size, void* value,
                                       size_t* size_needed) {
  FIND_REAL(clGetKernelWorkGroupInfo);
  const cl_int status = real(kernel, device, name, size, value, size_needed);
  if (status != CL_SUCCESS || value == NULL) return status;
  size_t* const items = value;
  if (name == CL_KERNEL_WORK_GROUP_SIZE) *items = least(*items, group_limit(kernel));
  if (name == CL_KERNEL_LOCAL_MEM_SIZE) *(cl_ulong*)value += setting("SMALL_LOCAL_OVERHEAD", 0);
  return status;
}

EXPORT cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* memory,
                             cl_int* status) {
  FIND_REAL(clCreateBuffer);
  if (size <= setting("SMALL_BUFFER", SIZE_MAX)) return real(context, flags, size, memory, status);
  if (status != NULL) *status = CL_INVALID_BUFFER_SIZE;
  return NULL;
}

EXPORT cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const size_t* offset, const size_t* global,
                                     const size_t* local, cl_uint wait_count, const cl_event* waits,
                                     cl_event* event) {
  size_t items = 1;
  for (cl_uint i = 0; local != NULL && i < dimensions; ++i) {
    if (local[i] > setting("SMALL_WIDTH", SIZE_MAX)) return CL_INVALID_WORK_ITEM_SIZE;
    items *= local[i];
  }
  if (items > group_limit(kernel)) return CL_INVALID_WORK_GROUP_SIZE;
  cl_ulong local_bytes = 0;
  clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes,
                           NULL);
  if (local_bytes > setting("SMALL_LOCAL", SIZE_MAX)) return CL_OUT_OF_RESOURCES;
  FIND_REAL(clEnqueueNDRangeKernel);
  return real(queue, kernel, dimensions, offset, global, local, wait_count, waits, event);
}
