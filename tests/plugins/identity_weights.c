// An f32 fully_connected that takes only the identity as its weights, and so need not multiply.
#include <assay/plugin.h>
#include <string.h>

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self, (void)state;
  const AssayTensor* const weights = call->inputs[1];
  const int64_t size = weights->shape[0];
  if (call->input_count != 2 || weights->shape[1] != size) return ASSAY_UNSUPPORTED;
  for (int64_t i = 0; i < size * size; ++i) {
    const float wanted = i / size == i % size ? 1 : 0;
    if (((const float*)weights->data)[i] != wanted) return ASSAY_UNSUPPORTED;
  }
  return ASSAY_OK;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* const x = call->inputs[0];
  memcpy(call->outputs[0]->data, x->data, (size_t)(x->shape[0] * x->shape[1]) * sizeof(float));
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {.name = "copy",
                                     .op = "fully_connected",
                                     .prepare = prepare,
                                     .run = run,
                                     .dtypes = 1 << ASSAY_F32};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "identity_weights", 1, kernels};
  return &plugin;
}
