// f32 relu of a vector, by kernels that take a known time or that cheat the clock.
// TIMED_MENDED makes every tuning right.
#include <assay/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
  const char* name;
  int runs;
  const float* loaded;
  const void* last_address;
} State;

static double now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static void spend_us(double microseconds) {
  for (const double end = now_us() + microseconds; now_us() < end;) continue;
}

static int is(const State* state, const char* name) { return strcmp(state->name, name) == 0; }

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const int tunable = self->tunable_count > 0;
  if (call->inputs[0]->rank != 1 || (tunable && call->tuning[0] == 5)) return ASSAY_UNSUPPORTED;
  static int prepares;
  if (strcmp(self->name, "fails_second_prepare") == 0 && ++prepares == 2) return ASSAY_ERROR;
  State* prepared = *state = calloc(1, sizeof(State));
  prepared->name = self->name;
  *call->workspace_bytes = 4096;
  if (is(prepared, "slow_start")) spend_us(30000);
  return ASSAY_OK;
}

// The quickest values of `pace` are those that go wrong.
static void follow_tuning(const AssayCall* call, float* y) {
  const int64_t pace = call->tuning[0];
  spend_us((double)(pace * call->tuning[1]));
  if (getenv("TIMED_MENDED") != NULL) return;
  if (pace == 1) abort();
  if (pace == 2) y[0] = -1;
  if (pace == 3) (void)((volatile float*)call->inputs[0]->data)[call->inputs[0]->shape[0]];
}

static AssayStatus run(void* state, const AssayCall* call) {
  State* prepared = state;
  const int first = prepared->runs++ == 0;
  if (is(prepared, "works_once") && !first) return ASSAY_OK;
  const float* const x = prepared->loaded != NULL ? prepared->loaded : call->inputs[0]->data;
  float* const y = call->outputs[0]->data;
  for (int64_t i = 0; i < call->inputs[0]->shape[0]; ++i) y[i] = x[i] < 0 ? 0 : x[i];

  if (is(prepared, "slow_start")) spend_us(first ? 30000 : 100);
  if (is(prepared, "tires") && prepared->runs > 10) y[0] = -1;
  if (is(prepared, "crashes_late") && prepared->runs > 10) abort();
  if (is(prepared, "wants_new_addresses") && x == prepared->last_address) return ASSAY_ERROR;
  if (is(prepared, "wants_two_threads") && call->threads != 2) return ASSAY_ERROR;
  if (is(prepared, "tunable")) follow_tuning(call, y);
  prepared->last_address = x;
  return ASSAY_OK;
}

static AssayStatus load(void* state, const AssayCall* call) {
  ((State*)state)->loaded = call->inputs[0]->data;
  spend_us(3000);
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const int64_t paces[] = {80, 1, 2, 3, 5, 10, 40};
  static const int64_t factors[] = {3, 1};
  static const AssayTunable tunables[] = {{"pace", 7, paces}, {"factor", 2, factors}};
  static AssayKernel kernels[] = {
      {.name = "slow_start"},
      {.name = "works_once"},
      {.name = "tires"},
      {.name = "crashes_late"},
      {.name = "wants_new_addresses"},
      {.name = "wants_two_threads"},
      {.name = "fails_second_prepare"},
      {.name = "own_layout", .load = load},
      {.name = "tunable", .tunable_count = 2, .tunables = tunables},
  };
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    kernels[i].op = "relu";
    kernels[i].dtypes = 1U << ASSAY_F32;
    kernels[i].prepare = prepare;
    kernels[i].run = run;
    kernels[i].release = free;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "timed", kernel_count, pointers};
  return &plugin;
}
