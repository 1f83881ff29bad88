// Writes each CUDA probe that suits a compute capability, such as 90, to NAME.ptx, and prints its
// name and the size of one thread's step.
#include <stdio.h>
#include <stdlib.h>

#include "cuda_ptx.h"

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const Gpu gpu = {.nvidia = (uint32_t)strtoul(arguments[1], NULL, 10)};
  for (const Probe* probe = probes; probe < probes + probe_count; ++probe) {
    if (!probe->suits(&gpu) || probe->program == no_program) continue;
    char name[64];
    snprintf(name, sizeof name, "%s.ptx", probe->name);
    FILE* const file = fopen(name, "w");
    if (file == NULL) return 1;
    char* const ptx = ptx_of(probe);
    if (ptx != NULL) fputs(ptx, file);
    free(ptx);
    fclose(file);
    printf("%s %zu\n", probe->name, probe->step_size);
  }
  return 0;
}
