// Kernels in f32 whose faults depend on what their process did before, or on chance. STALE_MENDED
// mends them all.
#define _GNU_SOURCE
#include <assay/plugin.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int is_faulty(void) { return getenv("STALE_MENDED") == NULL; }

static int64_t size_of(const AssayCall* call) {
  int64_t size = 1;
  for (int axis = 0; axis < call->outputs[0]->rank; ++axis) size *= call->outputs[0]->shape[axis];
  return size;
}

static AssayStatus relu_unless(int is_wrong, const AssayCall* call) {
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  const int64_t size = size_of(call);
  for (int64_t i = 0; i < size; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  if (is_wrong && size > 0 && is_faulty()) y[size - 1] = -1;
  return ASSAY_OK;
}

static int64_t first_size = -1;
static int64_t previous_size = -1;
static int64_t present_size = -1;
static int prepared_cases = 0;
static int sizes_seen[128];
static int table_is_spoilt = 0;

static AssayStatus accept_all(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  const int64_t size = size_of(call);
  if (first_size < 0) first_size = size;
  if (size != present_size) previous_size = present_size;
  present_size = size;
  if (size < 128) sizes_seen[size] = 1;
  ++prepared_cases;
  *state = NULL;
  return ASSAY_OK;
}

static AssayStatus spoil_and_decline(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  (void)state;
  if (size_of(call) >= 10) table_is_spoilt = 1;
  return ASSAY_UNSUPPORTED;
}

static AssayStatus first_call_sizes(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(size_of(call) > first_size, call);
}

static AssayStatus first_call_crashes(void* state, const AssayCall* call) {
  (void)state;
  if (size_of(call) > first_size && is_faulty()) abort();
  return relu_unless(0, call);
}

static AssayStatus first_call_hangs(void* state, const AssayCall* call) {
  (void)state;
  while (size_of(call) > first_size && is_faulty()) pause();
  return relu_unless(0, call);
}

// Its cache is keyed on the size's last four bits.
static AssayStatus short_key(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(previous_size >= 0 && previous_size % 16 == size_of(call) % 16, call);
}

static AssayStatus needs_two(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(sizes_seen[41] && sizes_seen[77] && size_of(call) == 100, call);
}

static AssayStatus leaks(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(prepared_cases > 200, call);
}

static AssayStatus needs_every_size(void* state, const AssayCall* call) {
  (void)state;
  int count = 0;
  for (int size = 1; size <= 12; ++size) count += sizes_seen[size];
  return relu_unless(count == 12 && size_of(call) == 100, call);
}

static AssayStatus shares_a_table(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(table_is_spoilt, call);
}

static AssayStatus spoilt_by_a_tuning(void* state, const AssayCall* call) {
  (void)state;
  if (call->tuning[0] == 2 && size_of(call) == 7) table_is_spoilt = 1;
  return relu_unless(table_is_spoilt && size_of(call) == 9, call);
}

// Wrong from 20 elements up, and on any size once it has met such a case.
static AssayStatus misleads_shrinking(void* state, const AssayCall* call) {
  (void)state;
  if (size_of(call) >= 20) table_is_spoilt = 1;
  return relu_unless(table_is_spoilt, call);
}

// Stands in for chance: the processes that run these count themselves in a file.
static long process_number(void) {
  static long number = 0;
  if (number > 0) return number;
  const int file = open("processes", O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (write(file, ".", 1) != 1) abort();
  number = lseek(file, 0, SEEK_CUR);
  close(file);
  return number;
}

static AssayStatus one_in_four(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(process_number() % 4 == 1, call);
}

static AssayStatus only_once(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(process_number() == 1 && size_of(call) == 9, call);
}

static AssayStatus always(void* state, const AssayCall* call) {
  (void)state;
  return relu_unless(1, call);
}

// Takes the memory from malloc for zeros, as pages that are new from the system are.
static AssayStatus trusts_malloc(void* state, const AssayCall* call) {
  (void)state;
  enum { bytes = 40 << 20 };
  char* volatile scratch = malloc(bytes);
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): that is the fault
  const int is_dirty = scratch[bytes / 2] != 0;
  free(scratch);
  return relu_unless(is_dirty, call);
}

const AssayPlugin* assay_plugin(void) {
  static const int64_t blocks[] = {1, 2};
  static const AssayTunable block = {"block", 2, blocks};
  static AssayKernel kernels[] = {
      {.name = "first_call_sizes", .run = first_call_sizes},
      {.name = "first_call_crashes", .run = first_call_crashes},
      {.name = "first_call_hangs", .run = first_call_hangs},
      {.name = "short_key", .run = short_key},
      {.name = "needs_two", .run = needs_two},
      {.name = "leaks", .run = leaks},
      {.name = "needs_every_size", .run = needs_every_size},
      {.name = "shares_a_table", .run = shares_a_table},
      {.name = "it's: a spoiler", .op = "abs", .prepare = spoil_and_decline, .run = always},
      {.name = "tuned", .run = spoilt_by_a_tuning, .tunable_count = 1, .tunables = &block},
      {.name = "misleads_shrinking", .run = misleads_shrinking},
      {.name = "one_in_four", .run = one_in_four},
      {.name = "only_once", .run = only_once},
      {.name = "always", .run = always},
      {.name = "trusts_malloc", .run = trusts_malloc}};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    if (kernels[i].op == NULL) kernels[i].op = "relu";
    if (kernels[i].prepare == NULL) kernels[i].prepare = accept_all;
    kernels[i].dtypes = 1U << ASSAY_F32;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "stale", kernel_count, pointers};
  return &plugin;
}
