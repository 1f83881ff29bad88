// f32 relu of a vector. For each timing it adds a line to the file that $WHEREABOUTS names: the
// cores that it was allowed in prepare, a slash, and those that it was allowed in its last run.
#define _GNU_SOURCE
#include <assay/plugin.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static cpu_set_t in_prepare;
static cpu_set_t in_run;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self, (void)state;
  sched_getaffinity(0, sizeof in_prepare, &in_prepare);
  return call->inputs[0]->rank == 1 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  sched_getaffinity(0, sizeof in_run, &in_run);
  const float* const x = call->inputs[0]->data;
  float* const y = call->outputs[0]->data;
  for (int64_t i = 0; i < call->inputs[0]->shape[0]; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  return ASSAY_OK;
}

static void print_cores(FILE* file, const cpu_set_t* cores, const char* ending) {
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, cores)) fprintf(file, "%d ", core);
  }
  fputs(ending, file);
}

static void release(void* state) {
  (void)state;
  const char* const path = getenv("WHEREABOUTS");
  FILE* const file = path != NULL ? fopen(path, "ae") : NULL;
  if (file == NULL) return;
  print_cores(file, &in_prepare, "/ ");
  print_cores(file, &in_run, "\n");
  fclose(file);
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {.name = "relu",
                                     .op = "relu",
                                     .dtypes = 1U << ASSAY_F32,
                                     .prepare = prepare,
                                     .run = run,
                                     .release = release};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "whereabouts", 1, kernels};
  return &plugin;
}
