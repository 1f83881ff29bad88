// The parts of the host's probes. ../ceiling_probes.h says how assay calls them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Does `steps` steps of work. One that moves memory stays within as many steps of `memory`.
typedef void Work(size_t steps, char* memory);

typedef struct {
  const char* name;
  const char* ceiling;
  Work* work;        // null for a unit that the processor has, and that has no probe
  size_t step_size;  // in bytes or operations
} Probe;

// These write the probes that suit this processor, and return the end of the list.
Probe* list_memory_probes(Probe* list);
Probe* list_arithmetic_probes(Probe* list);

// The cores that this process may run on.
int core_count(void);
// The most bytes that the data caches of one level hold for so many threads. 0 if it is unknown.
size_t cache_bytes(int level, int threads);
