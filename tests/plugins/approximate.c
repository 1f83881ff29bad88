/* Kernels of one operand that approximate, or are wrong, in one way each. */
#include <assay/plugin.h>
#include <math.h>
#include <stdlib.h>

typedef float (*Function)(float x);

static float saturating_exp(float x) { return x > 88 ? expf(88) : expf(x); }
static float exp_with_a_hole(float x) { return x >= 10 && x < 10.25F ? 33 : saturating_exp(x); }
static float rough_exp(float x) { return (float)(exp((double)x) * (1 + 0x1p-17)); }
static float sigmoid_by_tanh(float x) { return 0.5F + 0.5F * tanhf(x / 2); }
static float log_of_positives(float x) { return logf(fabsf(x)); }
static float relu(float x) { return x < 0 ? 0 : x; }

static float fussy_relu(float x) {
  if (!(x >= -2.5F && x <= 300)) abort();
  return relu(x);
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = (void*)self->context;
  return call->outputs[0]->dtype == ASSAY_F32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static int64_t count_of(const AssayTensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= tensor->shape[axis];
  return count;
}

static AssayStatus run(void* state, const AssayCall* call) {
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < count_of(call->inputs[0]); ++i) y[i] = (*(const Function*)state)(x[i]);
  return ASSAY_OK;
}

static AssayStatus run_past_the_end(void* state, const AssayCall* call) {
  ((float*)call->outputs[0]->data)[count_of(call->outputs[0])] = 0;
  return run(state, call);
}

#define KERNEL(NAME, OP, FUNCTION, RUN, CONTRACT)                                                  \
  &(const AssayKernel) {                                                                           \
    .name = (NAME), .op = (OP), .dtypes = 1U << ASSAY_F32, .context = &(const Function){FUNCTION}, \
    .prepare = prepare, .run = (RUN), .contract = (CONTRACT)                                       \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("saturating", "exp", saturating_exp, run, NULL),
    KERNEL("hole", "exp", exp_with_a_hole, run, NULL),
    KERNEL("rough", "exp", rough_exp, run, NULL),
    KERNEL("rough_declared", "exp", rough_exp, run, "ULP = 16"),
    KERNEL("by_tanh", "sigmoid", sigmoid_by_tanh, run, NULL),
    KERNEL("positives", "log", log_of_positives, run, NULL),
    KERNEL("relu", "relu", relu, run, NULL),
    KERNEL("fussy", "relu", fussy_relu, run, "domain.x=-2.5,300"),
    KERNEL("stray", "relu", relu, run_past_the_end, NULL),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "approximate",
                                     sizeof kernels / sizeof *kernels, kernels};
  return &plugin;
}
