#include "gpu_probes.h"

#include <stdio.h>

static bool always(const Gpu* gpu) { return gpu != NULL; }
static bool has_fp16(const Gpu* gpu) { return gpu->has_fp16; }
static bool has_f16_lanes(const Gpu* gpu) { return gpu->nvidia >= 60; }
static bool has_dp4a(const Gpu* gpu) { return gpu->nvidia >= 61; }
static bool has_mma(const Gpu* gpu) { return gpu->nvidia >= 80; }
static bool has_wgmma(const Gpu* gpu) { return gpu->nvidia == 90; }
// OpenCL cannot say whether a device has matrix units or dot products.
static bool is_unknown(const Gpu* gpu) { return gpu->nvidia == 0; }
static bool has_other_tensor_cores(const Gpu* gpu) {
  const uint32_t generation = gpu->nvidia / 10;
  const bool is_covered = generation == 8 || generation == 9 || generation == 12;
  return is_unknown(gpu) || (generation >= 7 && !is_covered);
}

#define LANE_STEP(products) ((size_t)2 * 256 * (products))
#define MMA_STEP(depth) ((size_t)2 * 32 * 16 * 8 * (depth) / 32)
#define WGMMA_STEP(depth) ((size_t)2 * 16 * 64 * 128 * (depth) / 128)

const Probe probes[] = {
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
_Static_assert(sizeof probes / sizeof probes[0] == probe_count, "probe_count is out of date");

const AssayPlugin* plugin_of_probes(const char* name, const AssayKernel* model) {
  static AssayKernel kernels[probe_count];
  static const AssayKernel* pointers[probe_count];
  for (int i = 0; i < probe_count; ++i) {
    kernels[i] = *model;
    kernels[i].name = probes[i].name;
    kernels[i].op = probes[i].ceiling;
    kernels[i].context = &probes[i];
    pointers[i] = &kernels[i];
  }
  static AssayPlugin plugin;
  plugin = (AssayPlugin){ASSAY_ABI_VERSION, name, probe_count, pointers};
  return &plugin;
}

AssayStatus fail(const AssayCall* call, const char* message) {
  snprintf(call->message, call->message_size, "%s", message);
  return ASSAY_ERROR;
}

size_t wanted_footprint(const AssayCall* call) {
  const size_t for_arithmetic = 8192;
  return call->tuning[1] == 0 ? for_arithmetic : (size_t)call->tuning[1];
}

static size_t divide_up(size_t whole, size_t part) { return (whole + part - 1) / part; }

Grid plan_grid(const Probe* probe, const Gpu* gpu, size_t group_size, size_t footprint,
               const AssayCall* call) {
  const size_t group_step_size = group_size * probe->step_size;
  const size_t group_steps = divide_up((size_t)call->tuning[0], group_step_size);
  Grid grid = {.group_size = group_size, .moves_bytes = probe->program == bytes};
  if (grid.moves_bytes) {
    grid.groups = group_steps;
    grid.count = (uint32_t)(footprint / group_step_size);
    return grid;
  }
  // However many groups a compute unit holds at once, it likely divides this.
  const size_t groups_per_unit = 24 * (full_group / group_size);
  grid.groups = groups_per_unit * gpu->compute_units;
  grid.count = (uint32_t)divide_up(group_steps, grid.groups);
  *call->workspace_bytes = grid.count * grid.groups * group_step_size;
  return grid;
}

uint32_t take_blocks(const Grid* grid) {
  static size_t blocks_done;
  const uint32_t first_block = (uint32_t)(blocks_done % grid->count);
  blocks_done += grid->groups;
  return first_block;
}
