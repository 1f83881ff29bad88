/* Negations for the driver in driver.cpp, each of which uses memory or streams in its own way. */
#include <assay/plugin.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-identifier-naming) */
int cuStreamCreate(void** stream, unsigned flags);
int cuEventCreate(void** event, unsigned flags);
int cuEventRecord(void* event, void* stream);
int cuStreamWaitEvent(void* stream, void* event, unsigned flags);
int cuLaunchHostFunc(void* stream, void (*function)(void*), void* argument);
int cuCtxSynchronize(void);
/* NOLINTEND(readability-identifier-naming) */
bool fake_may_access(const void* address);

typedef struct Manner {
  bool reads_past_odd_ends, writes_past_end, races;
  bool uses_side_stream, forks, joins, waits_for_device;
  int delay_us;
} Manner;

typedef struct Launch {
  const Manner* manner;
  const float* x;
  float* y;
  int64_t size;
} Launch;

static void negate(void* argument) {
  const Launch launch = *(Launch*)argument;
  free(argument);
  if (launch.manner->delay_us > 0) usleep(launch.manner->delay_us);
  for (int64_t i = 0; i < launch.size; ++i) launch.y[i] = -launch.x[i];
  if (launch.manner->reads_past_odd_ends && launch.size % 2)
    fake_may_access(launch.x + launch.size);
  if (launch.manner->writes_past_end) launch.y[launch.size] = 1;
  const char* const tool = getenv("FAKE_SANITIZER_TOOL");
  if (launch.manner->races && tool != NULL && strcmp(tool, "racecheck") == 0) {
    fputs("========= Error: Race reported in negate\n=========     and there\n=========\n", stderr);
  }
}

static void tie(void* later, void* earlier) {
  static void* event;
  if (event == NULL) cuEventCreate(&event, 0);
  cuEventRecord(event, earlier);
  cuStreamWaitEvent(later, event, 0);
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = (void*)self->context;
  return call->inputs[0]->rank == 1 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  static void* side;
  const Manner* const manner = state;
  if (side == NULL) cuStreamCreate(&side, 1);
  Launch* const launch = malloc(sizeof *launch);
  *launch =
      (Launch){manner, call->inputs[0]->data, call->outputs[0]->data, call->inputs[0]->shape[0]};
  if (manner->forks) tie(side, call->queue);
  cuLaunchHostFunc(manner->uses_side_stream ? side : call->queue, negate, launch);
  /* So that work which has not waited is surely done before the given stream moves on. */
  if (manner->uses_side_stream && !manner->forks) usleep(2000);
  if (manner->joins) tie(call->queue, side);
  if (manner->waits_for_device) cuCtxSynchronize();
  return ASSAY_OK;
}

#define KERNEL(kernel_name, ...)                                                               \
  &(const AssayKernel) {                                                                       \
    .name = (kernel_name), .op = "neg", .target = ASSAY_TARGET_CUDA, .dtypes = 1 << ASSAY_F32, \
    .context = &(const Manner){__VA_ARGS__}, .prepare = prepare, .run = run                    \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("plain", .delay_us = 0),
    KERNEL("slow", .delay_us = 3000),
    KERNEL("forked_and_joined", .uses_side_stream = true, .forks = true, .joins = true),
    KERNEL("waits_for_device", .uses_side_stream = true, .waits_for_device = true),
    KERNEL("never_awaited", .uses_side_stream = true, .forks = true, .delay_us = 20000),
    KERNEL("does_not_wait", .uses_side_stream = true, .joins = true),
    KERNEL("reads_past_odd_ends", .reads_past_odd_ends = true),
    KERNEL("writes_past_end", .writes_past_end = true),
    KERNEL("races", .races = true),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "fake", sizeof kernels / sizeof(void*),
                                     kernels};
  return &plugin;
}
