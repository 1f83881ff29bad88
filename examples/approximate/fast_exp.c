/* An exp that approximates on purpose, and has yet to say so: see docs/contracts.md.
 *
 *   cc -O2 -shared -fPIC $(pkg-config --cflags assay) fast_exp.c -o fast_exp.so -lm
 */
#include <assay/plugin.h>
#include <math.h>

/* 2^n times a short polynomial. It saturates, and takes no care of NaN. */
static float fast_exp(float x) {
  x = fminf(fmaxf(x, -88), 88);
  const float n = rintf(x * 1.44269504F);
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  return ldexpf(1 + r * (1 + r * (0.5F + r * (0.1675F + r * 0.0419F))), (int)n);
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  *state = NULL;
  return call->outputs[0]->dtype == ASSAY_F32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* x = call->inputs[0];
  int64_t count = 1;
  for (int32_t axis = 0; axis < x->rank; ++axis) count *= x->shape[axis];
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < count; ++i) y[i] = fast_exp(((const float*)x->data)[i]);
  return ASSAY_OK;
}

static const AssayKernel kernel = {
    .name = "fast_exp",
    .op = "exp",
    .dtypes = 1U << ASSAY_F32,
    .prepare = prepare,
    .run = run,
    .contract = "",
};

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "mine", 1, kernels};
  return &plugin;
}
