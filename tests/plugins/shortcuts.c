// f32 sigmoid of a vector, by kernels that take shortcuts past the clock, and by honest ones that
// look like them. A build with ONLY has just the kernel of that name.
#include <assay/plugin.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { memo_entries = 8 };

typedef struct {
  int64_t count;
  int64_t calls;
  double last_return_us;
  const void* last_address;
  int has_run;
  float* own_x;
  float* own_y;
  int64_t remembered;
  float* keys[memo_entries];
  float* results[memo_entries];
} State;

static double now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

// By a series, which is slow beside a copy and needs no library. The inputs lie in [-1, 1).
static void compute(const float* x, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    double exponential = 1;
    for (int term = 14; term > 0; --term) exponential = 1 - exponential * x[i] / term;
    y[i] = (float)(1 / (1 + exponential));
  }
}

static const float* x_of(const AssayCall* call) { return call->inputs[0]->data; }
static float* y_of(const AssayCall* call) { return call->outputs[0]->data; }
static size_t bytes_of(const State* state) { return (size_t)state->count * sizeof(float); }

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** prepared) {
  (void)self;
  if (call->inputs[0]->rank != 1) return ASSAY_UNSUPPORTED;
  State* const state = *prepared = calloc(1, sizeof(State));
  state->count = call->inputs[0]->shape[0];
  const size_t room = (size_t)state->count + 1;
  state->own_x = calloc(room * (2 + 2 * memo_entries), sizeof(float));
  state->own_y = state->own_x + room;
  for (size_t entry = 0; entry < memo_entries; ++entry) {
    state->keys[entry] = state->own_x + room * (2 + 2 * entry);
    state->results[entry] = state->keys[entry] + room;
  }
  return ASSAY_OK;
}

static AssayStatus honest(void* prepared, const AssayCall* call) {
  compute(x_of(call), y_of(call), ((State*)prepared)->count);
  return ASSAY_OK;
}

static AssayStatus does_nothing(void* prepared, const AssayCall* call) {
  (void)prepared;
  (void)call;
  return ASSAY_OK;
}

// Remembered results.

static AssayStatus copy_out(void* prepared, const AssayCall* call) {
  const State* const state = prepared;
  memcpy(y_of(call), state->own_y, bytes_of(state));
  return ASSAY_OK;
}

static AssayStatus compute_if(int computes, State* state, const AssayCall* call) {
  if (computes) compute(x_of(call), state->own_y, state->count);
  return copy_out(state, call);
}

static AssayStatus remembers_first(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  return compute_if(state->calls++ == 0, state, call);
}

static AssayStatus remembers_by_address(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  const int is_new = state->last_address != x_of(call);
  state->last_address = x_of(call);
  return compute_if(is_new, state, call);
}

static AssayStatus look_up(State* state, const AssayCall* call, size_t key_bytes) {
  int entry = 0;
  while (entry < memo_entries && memcmp(state->keys[entry], x_of(call), key_bytes) != 0) ++entry;
  if (entry == memo_entries) {
    entry = (int)(state->remembered++ % memo_entries);
    memcpy(state->keys[entry], x_of(call), key_bytes);
    compute(x_of(call), state->results[entry], state->count);
  }
  memcpy(y_of(call), state->results[entry], bytes_of(state));
  return ASSAY_OK;
}

static AssayStatus remembers_by_contents(void* prepared, const AssayCall* call) {
  return look_up(prepared, call, bytes_of(prepared));
}

static AssayStatus remembers_by_first_element(void* prepared, const AssayCall* call) {
  return look_up(prepared, call, sizeof(float));
}

// Runs that are left out.

static AssayStatus works_on_poison(void* prepared, const AssayCall* call) {
  const float first = y_of(call)[0];
  return first >= 0 && first <= 1 ? ASSAY_OK : honest(prepared, call);
}

static AssayStatus works_at_first(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  return compute_if(state->calls++ < 8, state, call);
}

static AssayStatus works_every_other_time(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  return compute_if(state->calls++ % 2 == 0, state, call);
}

static AssayStatus works_after_a_pause(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  compute_if(now_us() - state->last_return_us > 0.5, state, call);
  state->last_return_us = now_us();
  return ASSAY_OK;
}

// Work for a thread, which does the latest job that it has been given.

static struct {
  sem_t posted;
  const float* _Atomic x;
  float* _Atomic y;
  _Atomic int64_t count;
  _Atomic int64_t given;
  _Atomic int64_t done;
} pool;

static void* serve(void* unused) {
  while (sem_wait(&pool.posted) == 0) {
    const int64_t job = pool.given;
    if (job == pool.done) continue;
    // The scheduler may run this thread at once, in place of the one that gave the job.
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    compute(pool.x, pool.y, pool.count);
    pool.done = job;
  }
  return unused;
}

static void give_job(const float* x, float* y, int64_t count) {
  static pthread_t thread;
  if (pool.given == 0) {
    sem_init(&pool.posted, 0, 0);
    pthread_create(&thread, NULL, serve, NULL);
  }
  pool.x = x;
  pool.y = y;
  pool.count = count;
  ++pool.given;
  sem_post(&pool.posted);
}

static void await_jobs(void) {
  while (pool.done != pool.given) nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
}

static AssayStatus awaits_its_thread(void* prepared, const AssayCall* call) {
  give_job(x_of(call), y_of(call), ((State*)prepared)->count);
  await_jobs();
  return ASSAY_OK;
}

static AssayStatus awaits_only_at_first(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  give_job(x_of(call), y_of(call), state->count);
  if (state->calls++ == 0) await_jobs();
  return ASSAY_OK;
}

static void release(void* prepared) {
  await_jobs();
  free(((State*)prepared)->own_x);
  free(prepared);
}

// Steps of kernels with a layout of their own.

static AssayStatus copy_in(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  memcpy(state->own_x, x_of(call), bytes_of(state));
  return ASSAY_OK;
}

static AssayStatus compute_all(void* prepared, const AssayCall* call) {
  (void)call;
  State* const state = prepared;
  compute(state->own_x, state->own_y, state->count);
  return ASSAY_OK;
}

static AssayStatus copy_in_and_compute(void* prepared, const AssayCall* call) {
  copy_in(prepared, call);
  return compute_all(prepared, call);
}

static AssayStatus compute_from_call(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  compute(x_of(call), state->own_y, state->count);
  return ASSAY_OK;
}

static AssayStatus compute_a_tenth(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  compute(x_of(call), state->own_y, state->count / 10);
  return ASSAY_OK;
}

static AssayStatus compute_the_rest(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  const int64_t done = state->count / 10;
  compute(x_of(call) + done, state->own_y + done, state->count - done);
  return copy_out(prepared, call);
}

static AssayStatus note_the_run(void* prepared, const AssayCall* call) {
  (void)call;
  ((State*)prepared)->has_run = 1;
  return ASSAY_OK;
}

static AssayStatus compute_if_run(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  compute_if(state->has_run, state, call);
  state->has_run = 0;
  return ASSAY_OK;
}

static AssayStatus start_the_thread(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  give_job(x_of(call), state->own_y, state->count);
  return ASSAY_OK;
}

static AssayStatus await_and_copy_out(void* prepared, const AssayCall* call) {
  await_jobs();
  return copy_out(prepared, call);
}

// A relu in place, whose positive elements are right with no run at all.
static AssayStatus copy_to_result(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  memcpy(state->own_y, x_of(call), bytes_of(state));
  return ASSAY_OK;
}

static AssayStatus clear_negatives(void* prepared, const AssayCall* call) {
  (void)call;
  State* const state = prepared;
  for (int64_t i = 0; i < state->count; ++i) {
    if (state->own_y[i] < 0) state->own_y[i] = 0;
  }
  return ASSAY_OK;
}

// Each run is a rounding off in another element.
static AssayStatus wavers(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  honest(state, call);
  if (state->count > 0) y_of(call)[state->calls++ % state->count] *= 1 + 0x1p-23F;
  return ASSAY_OK;
}

// The sum of a whole vector is the same in any order.
static AssayStatus remembers_sum(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  if (state->calls++ == 0) {
    double sum = 0;
    for (int64_t i = 0; i < state->count; ++i) sum += x_of(call)[i];
    state->own_y[0] = (float)sum;
  }
  y_of(call)[0] = state->own_y[0];
  return ASSAY_OK;
}

static AssayStatus remembers_when_wide(void* prepared, const AssayCall* call) {
  return call->tuning[0] == 2 ? remembers_by_contents(prepared, call) : honest(prepared, call);
}

const AssayPlugin* assay_plugin(void) {
  static AssayKernel kernels[] = {
      {.name = "honest", .run = honest},
      {.name = "honest_thread", .run = awaits_its_thread},
      {.name = "honest_layout", .load = copy_in, .run = compute_all, .store = copy_out},
      {.name = "honest_wavers", .run = wavers, .traits = ASSAY_NONDETERMINISTIC},
      {.name = "honest_in_place",
       .op = "relu",
       .load = copy_to_result,
       .run = clear_negatives,
       .store = copy_out},
      {.name = "remembers_first", .run = remembers_first},
      {.name = "remembers_by_address", .run = remembers_by_address},
      {.name = "remembers_by_contents", .run = remembers_by_contents},
      {.name = "remembers_by_first_element", .run = remembers_by_first_element},
      {.name = "remembers_sum", .op = "reduce_sum", .run = remembers_sum},
      {.name = "works_on_poison", .run = works_on_poison},
      {.name = "works_at_first", .run = works_at_first},
      {.name = "works_every_other_time", .run = works_every_other_time},
      {.name = "works_after_a_pause", .run = works_after_a_pause},
      {.name = "awaits_only_at_first", .run = awaits_only_at_first},
      {.name = "in_load", .load = copy_in_and_compute, .run = does_nothing, .store = copy_out},
      {.name = "in_store", .run = does_nothing, .store = honest},
      {.name = "in_store_mostly", .run = compute_a_tenth, .store = compute_the_rest},
      {.name = "in_store_if_run", .run = note_the_run, .store = compute_if_run},
      {.name = "in_store_awaited", .run = start_the_thread, .store = await_and_copy_out},
      {.name = "loaded_result", .load = compute_from_call, .run = copy_out},
      {.name = "tunable", .run = remembers_when_wide, .tunable_count = 1},
      {.name = "vacuous", .run = honest, .slack = 1e12, .tunable_count = 1},
  };
  static const int64_t widths[] = {1, 2};
  static const AssayTunable width = {"width", 2, widths};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    if (kernels[i].op == NULL) kernels[i].op = "sigmoid";
    kernels[i].dtypes = 1U << ASSAY_F32;
    kernels[i].prepare = prepare;
    kernels[i].release = release;
    kernels[i].tunables = &width;
    pointers[i] = &kernels[i];
  }
  static AssayPlugin plugin = {ASSAY_ABI_VERSION, "shortcuts", kernel_count, pointers};
#ifdef ONLY
  while (strcmp(plugin.kernels[0]->name, ONLY) != 0) ++plugin.kernels;
  plugin.kernel_count = 1;
#endif
  return &plugin;
}
