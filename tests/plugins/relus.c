// Kernels for relu in f32, each with one way to mislead a run. RELUS_CRASH_AT=load or =exit aborts
// there, and RELUS_MENDED ends the hang on two elements.
#include <assay/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void crash_at(const char* moment) {
  const char* wanted = getenv("RELUS_CRASH_AT");
  if (wanted != NULL && strcmp(wanted, moment) == 0) abort();
}
__attribute__((constructor)) static void on_load(void) { crash_at("load"); }
__attribute__((destructor)) static void on_unload(void) { crash_at("exit"); }

static int64_t size_of(const AssayCall* call) {
  int64_t size = 1;
  for (int axis = 0; axis < call->outputs[0]->rank; ++axis) size *= call->outputs[0]->shape[axis];
  return size;
}

static AssayStatus relu_up_to(const AssayCall* call, int64_t end) {
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < end; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  return ASSAY_OK;
}

static AssayStatus accept_all(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  (void)call;
  *state = NULL;
  return ASSAY_OK;
}

static AssayStatus decline_all(const AssayKernel* self, const AssayCall* call, void** state) {
  accept_all(self, call, state);
  return ASSAY_UNSUPPORTED;
}

static AssayStatus accept_17(const AssayKernel* self, const AssayCall* call, void** state) {
  return size_of(call) == 17 ? accept_all(self, call, state) : ASSAY_UNSUPPORTED;
}

static AssayStatus hang(const AssayKernel* self, const AssayCall* call, void** state) {
  while (accept_all(self, call, state) == ASSAY_OK) pause();
  return ASSAY_ERROR;
}

static AssayStatus hang_on_2(const AssayKernel* self, const AssayCall* call, void** state) {
  const int hangs = size_of(call) == 2 && getenv("RELUS_MENDED") == NULL;
  return hangs ? hang(self, call, state) : accept_all(self, call, state);
}

static AssayStatus right(void* state, const AssayCall* call) {
  (void)state;
  return relu_up_to(call, size_of(call));
}

static AssayStatus wrong_on_many_threads(void* state, const AssayCall* call) {
  (void)state;
  return relu_up_to(call, call->threads > 4 ? 0 : size_of(call));
}

static AssayStatus wrong_on_large_first_value(void* state, const AssayCall* call) {
  right(state, call);
  if (*(const float*)call->inputs[0]->data > 0) *(float*)call->outputs[0]->data = -1;
  return ASSAY_OK;
}

static AssayStatus whole_blocks_only(void* state, const AssayCall* call) {
  (void)state;
  return relu_up_to(call, size_of(call) / call->tuning[0] * call->tuning[0]);
}

static AssayStatus noisy(void* state, const AssayCall* call) {
  (void)state;
  static const char text[] = "\033[31m<a & \"b\"> ]]> \x01 \xff \xef\xbf\xbe \xe2\x82";
  memcpy(call->message, text, sizeof text);
  return ASSAY_ERROR;
}

const AssayPlugin* assay_plugin(void) {
  static const int64_t wrong_first[] = {4, 1};
  static const int64_t wrong_second[] = {1, 4};
  static const AssayTunable blocks[] = {{"block", 2, wrong_first}, {"block", 2, wrong_second}};
  static AssayKernel kernels[] = {
      {.name = "right", .run = right},
      {.name = "idle", .prepare = decline_all, .run = right},
      {.name = "choosy", .prepare = accept_17, .run = right},
      {.name = "slack", .run = right, .slack = 1e30},
      {.name = "hangs", .prepare = hang, .run = right},
      {.name = "hangs_on_2", .prepare = hang_on_2, .run = right},
      {.name = "few_threads", .run = wrong_on_many_threads},
      {.name = "seedy", .run = wrong_on_large_first_value},
      {.name = "bad_default", .run = whole_blocks_only, .tunable_count = 1, .tunables = &blocks[0]},
      {.name = "bad_tuning", .run = whole_blocks_only, .tunable_count = 1, .tunables = &blocks[1]},
      {.name = "noisy", .run = noisy}};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    kernels[i].op = "relu";
    kernels[i].dtypes = 1U << ASSAY_F32;
    if (kernels[i].prepare == NULL) kernels[i].prepare = accept_all;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "relus", kernel_count, pointers};
  return &plugin;
}
