// The plugin of the probes in cuda_ptx.c. ../ceiling_probes.h says how assay calls them.
// It needs nothing of CUDA to build: the worker has opened the driver, and made a context current.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda_ptx.h"
#include "gpu_probes.h"

// Each returns 0, or the number of an error.
static struct {
  int (*get_device)(int* device);
  int (*get_attribute)(int* value, int attribute, int device);
  int (*load_module)(void** module, const void* text, unsigned count, int* options, void** values);
  int (*get_function)(void** function, void* module, const char* name);
  int (*allocate)(uint64_t* address, size_t size);
  int (*deallocate)(uint64_t address);
  int (*fill)(uint64_t address, unsigned bits, size_t count, void* stream);
  int (*launch)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream,
                void** arguments, void** extra);
} driver;

// The driver's numbers for attributes of a device, and for options of its compiler.
enum { multiprocessor_count = 16, capability_major = 75, capability_minor = 76 };
enum { error_log = 5, error_log_size = 6 };

#define FIND(function, name) ((*(void**)& driver.function = dlsym(RTLD_DEFAULT, name)) != NULL)

static bool find_driver(void) {
  return FIND(get_device, "cuCtxGetDevice") && FIND(get_attribute, "cuDeviceGetAttribute") &&
         FIND(load_module, "cuModuleLoadDataEx") && FIND(get_function, "cuModuleGetFunction") &&
         FIND(allocate, "cuMemAlloc_v2") && FIND(deallocate, "cuMemFree_v2") &&
         FIND(fill, "cuMemsetD32Async") && FIND(launch, "cuLaunchKernel");
}

static uint32_t attribute_of(int device, int attribute) {
  int value = 0;
  driver.get_attribute(&value, attribute, device);
  return (uint32_t)value;
}

// It has no compute units if the driver does not answer.
static Gpu current_gpu(void) {
  int device = 0;
  if (!find_driver() || driver.get_device(&device) != 0) return (Gpu){0};
  const uint32_t major = attribute_of(device, capability_major);
  const uint32_t minor = attribute_of(device, capability_minor);
  return (Gpu){.compute_units = attribute_of(device, multiprocessor_count),
               .nvidia = 10 * major + minor};
}

// Leaves the compiler's log as the call's message if it fails.
static void* compile(const Probe* probe, const AssayCall* call) {
  char* const ptx = ptx_of(probe);
  if (ptx == NULL) {
    fail(call, "assay has no probe for it");
    return NULL;
  }
  char log[300] = "";
  int options[] = {error_log, error_log_size};
  void* values[] = {log, (void*)(sizeof log - 1)};  // NOLINT(performance-no-int-to-ptr)
  void* module = NULL;
  void* function = NULL;
  int error = driver.load_module(&module, ptx, 2, options, values);
  free(ptx);
  if (error == 0) error = driver.get_function(&function, module, "probe");
  if (error == 0) return function;
  snprintf(call->message, call->message_size, "it does not build (CUDA error %d): %s", error, log);
  return NULL;
}

// The buffer is kept for the next probe. 0 if there is no room.
static uint64_t buffer_of(size_t size, void* stream) {
  static uint64_t buffer;
  static size_t buffer_size;
  if (size <= buffer_size) return buffer;
  if (buffer_size > 0) driver.deallocate(buffer);
  buffer_size = 0;
  if (driver.allocate(&buffer, size) != 0) return 0;
  buffer_size = size;
  return driver.fill(buffer, small_number_bits, size / 4, stream) == 0 ? buffer : 0;
}

typedef struct {
  void* function;
  uint64_t memory;
  Grid grid;
} Launch;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  static Launch launches[probe_count];
  const Probe* const probe = self->context;
  Launch* const launch = &launches[probe - probes];
  const Gpu gpu = current_gpu();
  if (gpu.compute_units == 0) return fail(call, "the CUDA driver does not describe the GPU");
  if (!probe->suits(&gpu)) return ASSAY_UNSUPPORTED;
  const size_t footprint = wanted_footprint(call);
  const bool is_too_small = probe->program == bytes && footprint < full_group * probe->step_size;
  if (is_too_small) return ASSAY_UNSUPPORTED;
  if (launch->function == NULL) launch->function = compile(probe, call);
  if (launch->function == NULL) return ASSAY_ERROR;
  launch->memory = buffer_of(footprint, call->queue);
  if (launch->memory == 0) return fail(call, "out of memory");
  launch->grid = plan_grid(probe, &gpu, full_group, footprint, call);
  *state = launch;
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  Launch* const launch = state;
  uint32_t first_block = launch->grid.moves_bytes ? take_blocks(&launch->grid) : 0;
  void* arguments[] = {&launch->memory, &launch->grid.count, &first_block};
  const int error = driver.launch(launch->function, (unsigned)launch->grid.groups, 1, 1, full_group,
                                  1, 1, /*shared_bytes=*/0, call->queue, arguments, /*extra=*/NULL);
  return error == 0 ? ASSAY_OK : fail(call, "cannot launch its kernel");
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel model = {.target = ASSAY_TARGET_CUDA, .prepare = prepare, .run = run};
  return plugin_of_probes("cuda-ceilings", &model);
}
