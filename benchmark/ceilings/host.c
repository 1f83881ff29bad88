// The plugin of the host's probes, which shares each one's work out among threads.
#include "host.h"

#include <assay/plugin.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { most_threads = 1024, most_kernels = 48 };

typedef struct {
  const Probe* probe;
  size_t steps_per_part;
  size_t steps_per_slice;  // 0 for arithmetic
  // Threads take parts as they come free, so a slow or busy core holds up no other.
  atomic_long parts_left;
} Job;

typedef struct {
  Job* job;
  char* slice;       // its own share of the memory
  size_t next_step;  // in the slice. It outlives a probe, so that none starts on cached bytes.
} Thread;

static Thread threads[most_threads];
static char* memory;
static size_t memory_bytes;

static size_t smaller(size_t first, size_t second) { return first < second ? first : second; }

// The memory is kept for the next probe, since touching new pages takes longer than measuring.
static bool reserve_memory(size_t bytes) {
  if (bytes <= memory_bytes) return true;
  if (memory != NULL) munmap(memory, memory_bytes);
  memory = NULL;
  memory_bytes = 0;
  char* const pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  madvise(pages, bytes, MADV_HUGEPAGE);
  memory = memset(pages, 1, bytes);
  memory_bytes = bytes;
  return true;
}

static void move_one_part(Thread* thread) {
  const Job* const job = thread->job;
  size_t next_step = thread->next_step % job->steps_per_slice;
  for (size_t left = job->steps_per_part; left > 0;) {
    const size_t steps = smaller(left, job->steps_per_slice - next_step);
    job->probe->work(steps, thread->slice + next_step * job->probe->step_size);
    next_step += steps;
    if (next_step == job->steps_per_slice) next_step = 0;
    left -= steps;
  }
  thread->next_step = next_step;
}

static void* do_parts(void* argument) {
  Thread* const thread = argument;
  Job* const job = thread->job;
  while (atomic_fetch_sub(&job->parts_left, 1) > 0) {
    if (job->steps_per_slice > 0) {
      move_one_part(thread);
    } else {
      job->probe->work(job->steps_per_part, NULL);
    }
  }
  return NULL;
}

static AssayStatus fail(const AssayCall* call, const char* message) {
  snprintf(call->message, call->message_size, "%s", message);
  return ASSAY_ERROR;
}

// Whole steps, and at least one unless the probe needs no memory.
static size_t slice_steps(const Probe* probe, const AssayCall* call) {
  const size_t steps = (size_t)(call->tuning[1] / call->threads) / probe->step_size;
  return steps == 0 && call->tuning[1] > 0 ? 1 : steps;
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const Probe* const probe = self->context;
  if (probe->work == NULL) return fail(call, "assay has no probe for it");
  if (call->threads > most_threads) return fail(call, "too many threads");
  const size_t slice_bytes = slice_steps(probe, call) * probe->step_size;
  if (!reserve_memory((size_t)call->threads * slice_bytes)) return fail(call, "out of memory");
  *state = (void*)probe;
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  const Probe* const probe = state;
  const size_t thread_count = (size_t)call->threads;
  const size_t steps = (size_t)call->tuning[0] / probe->step_size + 1;
  const size_t steps_per_part = steps / (48 * thread_count) + 1;
  Job job = {.probe = probe,
             .steps_per_part = steps_per_part,
             .steps_per_slice = slice_steps(probe, call),
             .parts_left = (long)((steps + steps_per_part - 1) / steps_per_part)};
  for (size_t i = 0; i < thread_count; ++i) {
    threads[i].job = &job;
    threads[i].slice = memory + i * job.steps_per_slice * probe->step_size;
  }

  pthread_t handles[most_threads];
  size_t started = 1;
  while (started < thread_count &&
         pthread_create(&handles[started], NULL, do_parts, &threads[started]) == 0) {
    ++started;
  }
  do_parts(&threads[0]);
  for (size_t i = 1; i < started; ++i) pthread_join(handles[i], NULL);
  return started == thread_count ? ASSAY_OK : fail(call, "cannot start its threads");
}

static AssayStatus report_size(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self, (void)state;
  const int level = (int)call->tuning[0];
  *call->workspace_bytes = level == 0 ? (size_t)core_count() : cache_bytes(level, call->threads);
  return ASSAY_OK;
}

static AssayStatus do_nothing(void* state, const AssayCall* call) {
  (void)state, (void)call;
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static Probe probes[most_kernels];
  static AssayKernel kernels[most_kernels] = {
      {.name = "size", .op = "size", .prepare = report_size, .run = do_nothing}};
  static const AssayKernel* pointers[most_kernels];
  Probe* end = list_memory_probes(probes);
#if defined(HAS_ARITHMETIC_PROBES)
  end = list_arithmetic_probes(end);
#endif
  size_t count = 1;
  for (const Probe* probe = probes; probe != end; ++probe) {
    kernels[count++] = (AssayKernel){.name = probe->name,
                                     .op = probe->ceiling,
                                     .context = probe,
                                     .prepare = prepare,
                                     .run = run};
  }
  for (size_t i = 0; i < count; ++i) pointers[i] = &kernels[i];
  static AssayPlugin plugin;
  plugin = (AssayPlugin){ASSAY_ABI_VERSION, "host-ceilings", count, pointers};
  return &plugin;
}
