// A relu for gcov, which ends its worker in a way of its own on each of a few sizes. A comment
// names each line that a test looks at.
#include <assay/plugin.h>
#include <signal.h>
#include <stdlib.h>

static volatile int sink;
static int* volatile nowhere;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self, (void)state;
  const AssayTensor* x = call->inputs[0];
  sink = 0;  // prepared
  if (x->rank != 1) return ASSAY_UNSUPPORTED;
  if (x->shape[0] == 2) {
    sink = 2;  // before a fault
  }
  if (x->shape[0] == 100003) {
    abort();  // aborts
  }
  if (x->shape[0] == 100004) *nowhere = 1;
  if (x->shape[0] == 100005) raise(SIGKILL);
  if (x->shape[0] == 100006) exit(0);
  while (x->shape[0] == 100007) sink = 7;
  if (call->threads < 0) {
    sink = 8;  // unreached
  }
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < call->inputs[0]->shape[0]; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {
      .name = "relu", .op = "relu", .prepare = prepare, .run = run, .dtypes = 1U << ASSAY_F32};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "counted_lines", 1, kernels};
  return &plugin;
}
