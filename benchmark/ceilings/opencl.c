// The plugin of the probes in probes.cl. ../ceiling_probes.h says how assay calls them.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <assay/plugin.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu_probes.h"

static const char source[] = {
#include "probes.cl.inc"
    0};

typedef struct {
  cl_context context;
  cl_device_id id;
  Gpu gpu;
} Device;

// The part of probes.cl for each program.
static const char* const defines[program_count] = {"",      "BYTES", "FMA=32", "FMA=16",
                                                   "LANES", "MMA",   "WGMMA"};

static Device device_of(cl_command_queue queue) {
  Device device = {0};
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &device.context, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device.id, NULL);
  clGetDeviceInfo(device.id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint),
                  &device.gpu.compute_units, NULL);
  static char extensions[1 << 14];
  clGetDeviceInfo(device.id, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
  device.gpu.has_fp16 = strstr(extensions, "cl_khr_fp16") != NULL;
  if (strstr(extensions, "cl_nv_device_attribute_query") == NULL) return device;
  cl_uint major = 0;
  cl_uint minor = 0;
  clGetDeviceInfo(device.id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
  clGetDeviceInfo(device.id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
  device.gpu.nvidia = 10 * major + minor;
  return device;
}

// NVIDIA's binaries are PTX text, which the driver assembles for the target that it names.
static cl_program for_hopper(const Device* device, cl_program portable) {
  size_t size = 0;
  clGetProgramInfo(portable, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  char* ptx = calloc(size + 2, 1);
  if (ptx == NULL) return NULL;
  clGetProgramInfo(portable, CL_PROGRAM_BINARIES, sizeof ptx, (void*)&ptx, NULL);
  static const char target[] = ".target sm_90";
  static const char marker[] = "//sm_90a ";
  char* const found = strstr(ptx, target);
  if (found != NULL && found[strlen(target)] != 'a') {
    char* const rest = found + strlen(target);
    memmove(rest + 1, rest, size - (size_t)(rest - ptx));
    *rest = 'a';
    ++size;
  }
  for (char* at = strstr(ptx, marker); at != NULL; at = strstr(at, marker)) {
    memset(at, ' ', strlen(marker));
  }
  const unsigned char* binary = (const unsigned char*)ptx;
  cl_program program =
      clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
  free(ptx);
  return program;
}

// Leaves the compiler's log as the call's message if it fails.
static bool build(cl_program program, const Device* device, const char* options,
                  const AssayCall* call) {
  if (clBuildProgram(program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS) return true;
  static char log[1 << 16];
  clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
  snprintf(call->message, call->message_size, "it does not build: %.300s", log);
  return false;
}

static cl_program program_for(Program which, const Device* device, const AssayCall* call) {
  static cl_program built[program_count];
  if (built[which] != NULL) return built[which];
  char options[64];
  snprintf(options, sizeof options, "-w -D%s -DNVIDIA=%u", defines[which], device->gpu.nvidia);
  const char* text = source;
  cl_program program = clCreateProgramWithSource(device->context, 1, &text, NULL, NULL);
  if (!build(program, device, options, call)) return NULL;
  if (which == wgmma) {
    program = for_hopper(device, program);
    if (!build(program, device, options, call)) return NULL;
  }
  return built[which] = program;
}

// The buffer is kept for the next probe.
static cl_mem buffer_of(size_t size, const Device* device, cl_command_queue queue) {
  static cl_mem buffer;
  static size_t buffer_size;
  if (size <= buffer_size) return buffer;
  if (buffer != NULL) clReleaseMemObject(buffer);
  buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, NULL);
  const cl_uint bits = small_number_bits;
  const cl_int status =
      clEnqueueFillBuffer(queue, buffer, &bits, sizeof bits, 0, size / 4 * 4, 0, NULL, NULL);
  buffer_size = status == CL_SUCCESS ? size : 0;
  return buffer_size > 0 ? buffer : NULL;
}

// The memory to use, within what the device allows in one buffer.
static size_t footprint_of(const AssayCall* call, const Device* device) {
  const cl_ulong wanted = wanted_footprint(call);
  cl_ulong largest = 0;
  clGetDeviceInfo(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
  return (size_t)(wanted < largest ? wanted : largest);
}

// The largest power of two that the kernel allows, and whose step fits the memory.
static size_t group_size_of(cl_kernel kernel, const Probe* probe, const Device* device,
                            const AssayCall* call) {
  size_t for_kernel = full_group;
  clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof for_kernel,
                           &for_kernel, NULL);
  size_t for_dimension[16] = {full_group};
  clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof for_dimension, for_dimension,
                  NULL);
  const size_t for_memory =
      probe->program == bytes ? footprint_of(call, device) / probe->step_size : full_group;
  size_t size = full_group;
  while (size > 1 && (size > for_kernel || size > for_dimension[0] || size > for_memory)) size /= 2;
  return size;
}

// The work-items that run one of the probe's instructions together.
static size_t least_group_size(const Probe* probe) {
  if (probe->program == wgmma) return 128;
  return probe->program == mma ? 32 : 1;
}

typedef struct {
  cl_kernel kernel;
  Grid grid;
} Launch;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const Probe* const probe = self->context;
  const Device device = device_of(call->queue);
  if (!probe->suits(&device.gpu)) return ASSAY_UNSUPPORTED;
  if (probe->program == no_program) return fail(call, "assay has no probe for it");
  cl_program program = program_for(probe->program, &device, call);
  if (program == NULL) return ASSAY_ERROR;
  cl_mem buffer = buffer_of(footprint_of(call, &device), &device, call->queue);
  if (buffer == NULL) return fail(call, "out of memory");
  const bool is_fma = probe->program == f32_fma || probe->program == f16_fma;
  cl_kernel kernel = clCreateKernel(program, is_fma ? "multiply_add" : probe->name, NULL);
  if (kernel == NULL) return fail(call, "cannot create its kernel");
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&buffer);
  const size_t group_size = group_size_of(kernel, probe, &device, call);
  if (group_size < least_group_size(probe)) {
    clReleaseKernel(kernel);
    return ASSAY_UNSUPPORTED;
  }
  static Launch launch;
  launch = (Launch){kernel,
                    plan_grid(probe, &device.gpu, group_size, footprint_of(call, &device), call)};
  clSetKernelArg(kernel, 1, sizeof launch.grid.count, &launch.grid.count);
  *state = &launch;
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  const Launch* const launch = state;
  const Grid* const grid = &launch->grid;
  if (grid->moves_bytes) {
    const cl_uint first_block = take_blocks(grid);
    clSetKernelArg(launch->kernel, 2, sizeof first_block, &first_block);
  }
  const size_t items = grid->groups * grid->group_size;
  const cl_int status = clEnqueueNDRangeKernel(call->queue, launch->kernel, 1, NULL, &items,
                                               &grid->group_size, 0, NULL, NULL);
  return status == CL_SUCCESS ? ASSAY_OK : fail(call, "cannot launch its kernel");
}

static void release(void* state) { clReleaseKernel(((Launch*)state)->kernel); }

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel model = {
      .target = ASSAY_TARGET_OPENCL, .prepare = prepare, .run = run, .release = release};
  return plugin_of_probes("opencl-ceilings", &model);
}
