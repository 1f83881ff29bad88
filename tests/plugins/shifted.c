/* softmax and log_softmax over the last axis at beta 1, in forms that differ at a large maximum. */
#include <assay/plugin.h>
#include <math.h>
#include <string.h>

typedef enum { SHIFT_FIRST, FUSED_SHIFT, LOG_SUM_EXP } Form;

static AssayStatus prepare(const AssayKernel* kernel, const AssayCall* call, void** state) {
  const AssayTensor* x = call->inputs[0];
  const int is_last_axis = call->params[0]->ints[0] == x->rank - 1;
  if (!is_last_axis || call->params[1]->reals[0] != 1) return ASSAY_UNSUPPORTED;
  *state = (void*)kernel->context;
  return x->dtype == call->outputs[0]->dtype ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static float power(float x, float top, Form form) {
  const float log2_e = 1.442695041F;
  return form == FUSED_SHIFT ? exp2f(fmaf(x, log2_e, -top * log2_e)) : expf(x - top);
}

static void do_row(const float* x, float* y, int64_t length, Form form, int logarithm) {
  float top = -INFINITY;
  float sum = 0;
  for (int64_t i = 0; i < length; ++i) top = fmaxf(top, x[i]);
  for (int64_t i = 0; i < length; ++i) sum += power(x[i], top, form);
  for (int64_t i = 0; i < length; ++i) {
    if (form == LOG_SUM_EXP) {
      const float log_share = x[i] - (top + logf(sum));
      y[i] = logarithm ? log_share : expf(log_share);
    } else {
      y[i] = logarithm ? x[i] - top - logf(sum) : power(x[i], top, form) / sum;
    }
  }
}

static AssayStatus run(void* state, const AssayCall* call) {
  const AssayTensor* x = call->inputs[0];
  const int64_t length = x->shape[x->rank - 1];
  int64_t size = 1;
  for (int axis = 0; axis < x->rank; ++axis) size *= x->shape[axis];
  for (int64_t start = 0; start < size; start += length) {
    do_row((const float*)x->data + start, (float*)call->outputs[0]->data + start, length,
           *(const Form*)state, strcmp(call->op, "log_softmax") == 0);
  }
  return ASSAY_OK;
}

static const Form forms[] = {SHIFT_FIRST, FUSED_SHIFT, LOG_SUM_EXP};

#define KERNEL(kernel_name, kernel_op, form)                                                      \
  &(const AssayKernel) {                                                                          \
    .name = (kernel_name), .op = (kernel_op), .dtypes = 1U << ASSAY_F32, .context = &forms[form], \
    .prepare = prepare, .run = run                                                                \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("shift_first", "softmax", SHIFT_FIRST),
    KERNEL("log_shift_first", "log_softmax", SHIFT_FIRST),
    KERNEL("fused_shift", "softmax", FUSED_SHIFT),
    KERNEL("log_sum_exp", "softmax", LOG_SUM_EXP),
    KERNEL("log_log_sum_exp", "log_softmax", LOG_SUM_EXP),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "shifted", sizeof kernels / sizeof *kernels,
                                     kernels};
  return &plugin;
}
