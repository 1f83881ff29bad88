/* A kernel for the op that softsign.cpp defines. */
#include <assay/plugin.h>

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  (void)state;
  return call->outputs[0]->dtype == ASSAY_F32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* input = call->inputs[0];
  int64_t count = 1;
  for (int32_t axis = 0; axis < input->rank; ++axis) count *= input->shape[axis];
  const float* x = input->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] / (1 + (x[i] < 0 ? -x[i] : x[i]));
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {.name = "softsign_f32",
                                     .op = "softsign",
                                     .dtypes = 1U << ASSAY_F32,
                                     .prepare = prepare,
                                     .run = run};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "mine", 1, kernels};
  return &plugin;
}
