// What the probes for OpenCL and for CUDA share: their list, and the size of a launch.
#pragma once

#include <assay/plugin.h>
#include <stdbool.h>

typedef struct {
  uint32_t compute_units;
  bool has_fp16;    // OpenCL's extension
  uint32_t nvidia;  // the compute capability, such as 90; 0 for other makers
} Gpu;

// The kinds of probe. `no_program` stands for a unit that has none.
typedef enum { no_program, bytes, f32_fma, f16_fma, lanes, mma, wgmma, program_count } Program;

typedef struct {
  const char* name;
  const char* ceiling;
  Program program;
  bool (*suits)(const Gpu* gpu);
  size_t step_size;  // the bytes or operations of one step of one work-item
} Probe;

typedef struct {
  size_t groups;
  size_t group_size;
  bool moves_bytes;
  uint32_t count;  // a probe's second argument: the blocks of its memory, or else its steps
} Grid;

enum {
  probe_count = 25,
  full_group = 256,
  small_number_bits = 0x2c552c55,  // in every float format; the memory starts full of them
};

extern const Probe probes[];

// A kernel like `model` for each probe, which is its context.
const AssayPlugin* plugin_of_probes(const char* name, const AssayKernel* model);

AssayStatus fail(const AssayCall* call, const char* message);

// The bytes of memory that the call needs.
size_t wanted_footprint(const AssayCall* call);

// The footprint must hold a step of one group.
Grid plan_grid(const Probe* probe, const Gpu* gpu, size_t group_size, size_t footprint,
               const AssayCall* call);

// The first block of a run that moves bytes. Each run goes on where the last one stopped, so that
// it does not start on cached bytes.
uint32_t take_blocks(const Grid* grid);
