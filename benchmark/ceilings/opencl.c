// The plugin of the probes in probes.cl. ../ceiling_probes.h says how assay calls them.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <assay/plugin.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = {
#include "probes.cl.inc"
    0};

typedef struct {
  cl_context context;
  cl_device_id id;
  cl_uint compute_units;
  bool has_fp16;
  cl_uint nvidia;  // the compute capability, such as 90; 0 for other makers
} Device;

// The parts of probes.cl. `no_program` stands for a unit that has no probe.
typedef enum { no_program, bytes, f32_fma, f16_fma, lanes, mma, wgmma, program_count } Program;
static const char* const defines[program_count] = {"",      "BYTES", "FMA=32", "FMA=16",
                                                   "LANES", "MMA",   "WGMMA"};

typedef struct {
  const char* name;
  const char* ceiling;
  Program program;
  bool (*suits)(const Device* device);
  size_t step_size;  // the bytes or operations of one step of one work-item
} Probe;

static bool always(const Device* device) { return device != NULL; }
static bool has_fp16(const Device* device) { return device->has_fp16; }
static bool has_f16_lanes(const Device* device) { return device->nvidia >= 60; }
static bool has_dp4a(const Device* device) { return device->nvidia >= 61; }
static bool has_mma(const Device* device) { return device->nvidia >= 80; }
static bool has_wgmma(const Device* device) { return device->nvidia == 90; }
// OpenCL cannot say whether a device has matrix units or dot products.
static bool is_unknown(const Device* device) { return device->nvidia == 0; }
static bool has_other_tensor_cores(const Device* device) {
  const cl_uint generation = device->nvidia / 10;
  const bool is_covered = generation == 8 || generation == 9 || generation == 12;
  return is_unknown(device) || (generation >= 7 && !is_covered);
}

#define LANE_STEP(products) ((size_t)2 * 256 * (products))
#define MMA_STEP(depth) ((size_t)2 * 32 * 16 * 8 * (depth) / 32)
#define WGMMA_STEP(depth) ((size_t)2 * 16 * 64 * 128 * (depth) / 128)

static const Probe probes[] = {
    {"read_4", "reads", bytes, always, 64},
    {"read_8", "reads", bytes, always, 128},
    {"write_4", "writes", bytes, always, 64},
    {"copy_1", "copies", bytes, always, 32},
    {"copy_4", "copies", bytes, always, 128},
    {"add_1", "copies", bytes, always, 48},
    {"f32_fma", "f32", f32_fma, always, LANE_STEP(1)},
    {"f16_fma", "f16", f16_fma, has_fp16, LANE_STEP(2)},
    {"f16_lanes", "f16", lanes, has_f16_lanes, LANE_STEP(2)},
    {"bf16_lanes", "bf16", lanes, has_mma, LANE_STEP(2)},
    {"int8_lanes", "int8", lanes, has_dp4a, LANE_STEP(4)},
    {"tf32_mma", "tf32 matrix", mma, has_mma, MMA_STEP(8)},
    {"f16_mma", "f16 matrix", mma, has_mma, MMA_STEP(16)},
    {"f16_narrow_mma", "f16 matrix", mma, has_mma, MMA_STEP(16)},
    {"bf16_mma", "bf16 matrix", mma, has_mma, MMA_STEP(16)},
    {"int8_mma", "int8 matrix", mma, has_mma, MMA_STEP(32)},
    {"tf32_wgmma", "tf32 matrix", wgmma, has_wgmma, WGMMA_STEP(8)},
    {"f16_wgmma", "f16 matrix", wgmma, has_wgmma, WGMMA_STEP(16)},
    {"bf16_wgmma", "bf16 matrix", wgmma, has_wgmma, WGMMA_STEP(16)},
    {"int8_wgmma", "int8 matrix", wgmma, has_wgmma, WGMMA_STEP(32)},
    {"int8_other", "int8", no_program, is_unknown, 0},
    {"tf32_other_matrix", "tf32 matrix", no_program, has_other_tensor_cores, 0},
    {"f16_other_matrix", "f16 matrix", no_program, has_other_tensor_cores, 0},
    {"bf16_other_matrix", "bf16 matrix", no_program, has_other_tensor_cores, 0},
    {"int8_other_matrix", "int8 matrix", no_program, has_other_tensor_cores, 0},
};

static Device device_of(cl_command_queue queue) {
  Device device = {0};
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &device.context, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device.id, NULL);
  clGetDeviceInfo(device.id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &device.compute_units,
                  NULL);
  static char extensions[1 << 14];
  clGetDeviceInfo(device.id, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
  device.has_fp16 = strstr(extensions, "cl_khr_fp16") != NULL;
  if (strstr(extensions, "cl_nv_device_attribute_query") == NULL) return device;
  cl_uint major = 0;
  cl_uint minor = 0;
  clGetDeviceInfo(device.id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
  clGetDeviceInfo(device.id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
  device.nvidia = 10 * major + minor;
  return device;
}

static AssayStatus fail(const AssayCall* call, const char* message) {
  snprintf(call->message, call->message_size, "%s", message);
  return ASSAY_ERROR;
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
  snprintf(options, sizeof options, "-w -D%s -DNVIDIA=%u", defines[which], device->nvidia);
  const char* text = source;
  cl_program program = clCreateProgramWithSource(device->context, 1, &text, NULL, NULL);
  if (!build(program, device, options, call)) return NULL;
  if (which == wgmma) {
    program = for_hopper(device, program);
    if (!build(program, device, options, call)) return NULL;
  }
  return built[which] = program;
}

// The buffer is kept for the next probe. Its bits are a small number in every float format.
static cl_mem buffer_of(size_t size, const Device* device, cl_command_queue queue) {
  static cl_mem buffer;
  static size_t buffer_size;
  if (size <= buffer_size) return buffer;
  if (buffer != NULL) clReleaseMemObject(buffer);
  buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, NULL);
  const cl_uint bits = 0x2c552c55;
  const cl_int status =
      clEnqueueFillBuffer(queue, buffer, &bits, sizeof bits, 0, size / 4 * 4, 0, NULL, NULL);
  buffer_size = status == CL_SUCCESS ? size : 0;
  return buffer_size > 0 ? buffer : NULL;
}

typedef struct {
  cl_kernel kernel;
  size_t groups;
  size_t group_size;
  cl_uint blocks;  // in the memory that it moves; 0 for arithmetic
} Launch;

static size_t divide_up(size_t whole, size_t part) { return (whole + part - 1) / part; }

// The memory to use, within what the device allows in one buffer.
static size_t footprint_of(const AssayCall* call, const Device* device) {
  const size_t for_arithmetic = 8192;
  const cl_ulong wanted = (cl_ulong)call->tuning[1];
  cl_ulong largest = 0;
  clGetDeviceInfo(device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
  if (wanted == 0) return for_arithmetic;
  return (size_t)(wanted < largest ? wanted : largest);
}

enum { full_group = 256 };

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

static Launch plan_launch(cl_kernel kernel, size_t group_size, const Probe* probe,
                          const Device* device, const AssayCall* call) {
  const size_t group_step_size = group_size * probe->step_size;
  const size_t group_steps = divide_up((size_t)call->tuning[0], group_step_size);
  Launch launch = {.kernel = kernel, .group_size = group_size};
  if (probe->program == bytes) {
    launch.groups = group_steps;
    launch.blocks = (cl_uint)(footprint_of(call, device) / group_step_size);
    clSetKernelArg(kernel, 1, sizeof launch.blocks, &launch.blocks);
    return launch;
  }
  // However many groups a compute unit holds at once, it likely divides this.
  const size_t groups_per_unit = 24 * (full_group / group_size);
  launch.groups = groups_per_unit * device->compute_units;
  const cl_uint steps = (cl_uint)divide_up(group_steps, launch.groups);
  clSetKernelArg(kernel, 1, sizeof steps, &steps);
  *call->workspace_bytes = steps * launch.groups * group_step_size;
  return launch;
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const Probe* const probe = self->context;
  const Device device = device_of(call->queue);
  if (!probe->suits(&device)) return ASSAY_UNSUPPORTED;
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
  launch = plan_launch(kernel, group_size, probe, &device, call);
  *state = &launch;
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  const Launch* const launch = state;
  if (launch->blocks > 0) {
    // Each run goes on where the last one stopped, so that it does not start on cached bytes.
    static size_t blocks_done;
    const cl_uint first_block = (cl_uint)(blocks_done % launch->blocks);
    clSetKernelArg(launch->kernel, 2, sizeof first_block, &first_block);
    blocks_done += launch->groups;
  }
  const size_t items = launch->groups * launch->group_size;
  const cl_int status = clEnqueueNDRangeKernel(call->queue, launch->kernel, 1, NULL, &items,
                                               &launch->group_size, 0, NULL, NULL);
  return status == CL_SUCCESS ? ASSAY_OK : fail(call, "cannot launch its kernel");
}

static void release(void* state) { clReleaseKernel(((Launch*)state)->kernel); }

const AssayPlugin* assay_plugin(void) {
  enum { count = sizeof probes / sizeof probes[0] };
  static AssayKernel kernels[count];
  static const AssayKernel* pointers[count];
  for (int i = 0; i < count; ++i) {
    kernels[i] = (AssayKernel){.name = probes[i].name,
                               .op = probes[i].ceiling,
                               .target = ASSAY_TARGET_OPENCL,
                               .context = &probes[i],
                               .prepare = prepare,
                               .run = run,
                               .release = release};
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "opencl-ceilings", count, pointers};
  return &plugin;
}
