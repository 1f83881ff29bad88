// The probes of probes.cl in PTX, which NVIDIA's driver compiles for whatever GPU it has.
#pragma once

#include "gpu_probes.h"

// A module for the caller to free, or null if the probe has none. Its one kernel, for blocks of
// `full_group` threads, is probe(u64 memory, u32 count, u32 first_block).
char* ptx_of(const Probe* probe);
