// Kernels for add in f32 that are wrong only at some alignment, thread count or tuning, and correct
// ones that depend on the same. With VARIANTS_LOG=FILE, each run appends its threads and tuning.
#include <assay/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t size_of(const AssayTensor* tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

static int is_aligned(const AssayTensor* tensor, uintptr_t bytes) {
  return (uintptr_t)tensor->data % bytes == 0;
}

static int is(const AssayKernel* kernel, const char* name) {
  return strcmp(kernel->name, name) == 0;
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = (void*)self;
  for (int i = 0; i < 2; ++i) {
    if (size_of(call->inputs[i]) != size_of(call->outputs[0])) return ASSAY_UNSUPPORTED;
  }
  if (call->outputs[0]->dtype != ASSAY_F32) return ASSAY_UNSUPPORTED;
  const int is_choosy = is(self, "choosy") || is(self, "choosy_and_wrong");
  if (is_choosy && (call->threads == 2 || call->tuning[0] == 32)) return ASSAY_UNSUPPORTED;
  if (is(self, "crashes_in_release") && call->threads == 2) *state = NULL;
  return ASSAY_OK;
}

static void release(void* state) {
  if (state == NULL) abort();
}

static int goes_wrong(const AssayKernel* self, const AssayCall* call) {
  const AssayTensor* a = call->inputs[0];
  const AssayTensor* b = call->inputs[1];
  const AssayTensor* y = call->outputs[0];
  const int64_t size = size_of(y);
  const int64_t* tuning = call->tuning;
  if (is(self, "only_b")) return is_aligned(a, 16) && !is_aligned(b, 16) && is_aligned(y, 16);
  if (is(self, "only_y")) {
    return is_aligned(a, 16) && is_aligned(b, 16) && !is_aligned(y, 16) && size % 16 == 0;
  }
  if (is(self, "half_aligned")) return is_aligned(a, 16) && !is_aligned(a, 32) && size % 8 == 0;
  if (is(self, "one_thread")) return call->threads == 1;
  if (is(self, "many_threads")) return call->threads >= 4 && size > 65536;
  if (is(self, "pair")) return tuning[0] == 64 && tuning[1] == 4 && size % 4 != 0;
  if (is(self, "choosy_and_wrong")) return tuning[0] == 64;
  return 0;
}

static void log_run(const AssayKernel* self, const AssayCall* call) {
  const char* path = getenv("VARIANTS_LOG");
  FILE* log = path == NULL ? NULL : fopen(path, "a");
  if (log == NULL) return;
  fprintf(log, "%d", call->threads);
  for (int i = 0; i < self->tunable_count; ++i) fprintf(log, " %d", (int)call->tuning[i]);
  fputc('\n', log);
  fclose(log);
}

static AssayStatus run(void* state, const AssayCall* call) {
  const float* a = call->inputs[0]->data;
  const float* b = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  const int64_t size = size_of(call->outputs[0]);
  for (int64_t i = 0; i < size; ++i) y[i] = a[i] + b[i];

  const AssayKernel* self = state;
  if (self == NULL) return ASSAY_OK;
  log_run(self, call);
  if (is(self, "deadlocks") && call->threads == 8) pause();
  if (size > 0 && goes_wrong(self, call)) y[size - 1] = -y[size - 1] + 100;
  return ASSAY_OK;
}

// A sum whose order, and so its rounding, depends on the threads. As `only_weights` it is wrong
// where the weights alone are misaligned.
static AssayStatus prepare_layer(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = (void*)self;
  const int is_plain = call->input_count == 2 && call->inputs[1]->dtype == ASSAY_F32;
  return is_plain && call->inputs[0]->rank == 2 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run_layer(void* state, const AssayCall* call) {
  const float* x = call->inputs[0]->data;
  const float* w = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  const int64_t depth = call->inputs[1]->shape[1];
  const int64_t columns = call->inputs[1]->shape[0];
  for (int64_t i = 0; i < size_of(call->outputs[0]); ++i) {
    y[i] = 0;
    for (int thread = 0; thread < call->threads; ++thread) {
      float part = 0;
      for (int64_t k = thread; k < depth; k += call->threads) {
        part += x[i / columns * depth + k] * w[i % columns * depth + k];
      }
      y[i] += part;
    }
  }
  const int only_weights = is_aligned(call->inputs[0], 16) && !is_aligned(call->inputs[1], 16);
  if (is(state, "only_weights") && only_weights) y[0] += 100;
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const int64_t tiles[] = {16, 32, 64, 128};
  static const int64_t small[] = {1, 2, 4};
  static const AssayTunable tunables[] = {
      {"tile", 4, tiles}, {"unroll", 3, small}, {"stages", 3, small}, {"splits", 3, small}};
  static AssayKernel kernels[] = {{.name = "right", .tunable_count = 4},
                                  {.name = "only_b"},
                                  {.name = "only_y"},
                                  {.name = "half_aligned"},
                                  {.name = "one_thread"},
                                  {.name = "many_threads"},
                                  {.name = "deadlocks"},
                                  {.name = "crashes_in_release"},
                                  {.name = "pair", .tunable_count = 4},
                                  {.name = "choosy", .tunable_count = 1},
                                  {.name = "choosy_and_wrong", .tunable_count = 1},
                                  {.name = "only_weights", .op = "fully_connected"},
                                  {.name = "split_sum", .op = "fully_connected"}};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    AssayKernel* kernel = &kernels[i];
    if (kernel->op == NULL) kernel->op = "add";
    const int adds = strcmp(kernel->op, "add") == 0;
    kernel->prepare = adds ? prepare : prepare_layer;
    kernel->run = adds ? run : run_layer;
    kernel->release = release;
    kernel->dtypes = 1U << ASSAY_F32;
    kernel->tunables = tunables;
    pointers[i] = kernel;
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "variants", kernel_count, pointers};
  return &plugin;
}
