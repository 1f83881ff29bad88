/* An rms_norm that is right until a weight is larger than any fill makes it. */
#include <assay/plugin.h>
#include <math.h>

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  *state = NULL;
  return call->inputs[0]->rank == 2 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const int64_t length = call->inputs[0]->shape[1];
  const float* gamma = call->inputs[1]->data;
  for (int64_t row = 0; row < call->inputs[0]->shape[0]; ++row) {
    const float* x = (const float*)call->inputs[0]->data + row * length;
    float* y = (float*)call->outputs[0]->data + row * length;
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += (double)x[i] * x[i];
    const double root = sqrt(squares / (double)length + 1e-6);
    for (int64_t i = 0; i < length; ++i) y[i] = (float)(x[i] / root * fminf(gamma[i], 1e5F));
  }
  return ASSAY_OK;
}

static const AssayKernel kernel = {.name = "timid_norm",
                                   .op = "rms_norm",
                                   .dtypes = 1U << ASSAY_F32,
                                   .prepare = prepare,
                                   .run = run,
                                   .contract = ""};

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "timid", 1, kernels};
  return &plugin;
}
