/* gated_delta and ssm_scan in f16 that round their state after each token, with and without a fault
 * late in a sequence. They take one sequence, one head of keys or one group, and every input. */
#include <assay/plugin.h>
#include <math.h>
#include <string.h>

typedef enum { NO_FAULT, LOSES_A_TOKEN, DROPS_THE_STATE } Fault;
enum { FAULTY_TOKEN = 448 };

__extension__ typedef _Float16 Half;

static AssayStatus prepare(const AssayKernel* kernel, const AssayCall* call, void** state) {
  *state = (void*)kernel->context;
  return call->input_count == 6 && call->inputs[0]->shape[0] == 1 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static const Half* input(const AssayCall* call, int index) { return call->inputs[index]->data; }

/* Copies the state to its output, where it then lives. */
static Half* start_state(const AssayCall* call) {
  const int64_t* shape = call->outputs[1]->shape;
  return memcpy(call->outputs[1]->data, input(call, 5), shape[1] * shape[2] * shape[3] * 2);
}

static float unless(Fault fault, const void* planted, int64_t token) {
  return *(const Fault*)planted == fault && token == FAULTY_TOKEN ? 0 : 1;
}

static AssayStatus run_delta(void* planted, const AssayCall* call) {
  const int64_t* v = call->inputs[2]->shape;
  const int64_t size = call->inputs[0]->shape[3], width = v[3];
  Half* state = start_state(call);
  for (int64_t out = 0; out < v[1] * v[2] * width; ++out) {
    const int64_t gate = out / width, token = gate / v[2];
    const Half *q = input(call, 0) + token * size, *k = input(call, 1) + token * size;
    Half* column = state + gate % v[2] * size * width + out % width;
    const float decay = expf(input(call, 3)[gate]) * unless(DROPS_THE_STATE, planted, token);
    float written = input(call, 2)[out];
    for (int64_t i = 0; i < size; ++i) written -= decay * k[i] * column[i * width];
    written *= input(call, 4)[gate] * unless(LOSES_A_TOKEN, planted, token);
    float sum = 0;
    for (int64_t i = 0; i < size; ++i) {
      column[i * width] = (Half)(decay * column[i * width] + written * k[i]);
      sum += (float)q[i] * column[i * width];
    }
    ((Half*)call->outputs[0]->data)[out] = (Half)(sum / sqrtf((float)size));
  }
  return ASSAY_OK;
}

static AssayStatus run_ssm(void* planted, const AssayCall* call) {
  const int64_t* x = call->inputs[0]->shape;
  const int64_t size = call->inputs[3]->shape[3], channels = x[2] * x[3];
  Half* state = start_state(call);
  for (int64_t out = 0; out < x[1] * channels; ++out) {
    const int64_t gate = out / x[3], token = gate / x[2];
    const Half *b = input(call, 3) + token * size, *c = input(call, 4) + token * size;
    Half* row = state + out % channels * size;
    const float step = log1pf(expf(input(call, 1)[gate]));
    const float decay =
        expf(step * input(call, 2)[gate % x[2]]) * unless(DROPS_THE_STATE, planted, token);
    const float written = step * input(call, 0)[out] * unless(LOSES_A_TOKEN, planted, token);
    float sum = 0;
    for (int64_t i = 0; i < size; ++i) {
      row[i] = (Half)(decay * row[i] + written * b[i]);
      sum += (float)c[i] * row[i];
    }
    ((Half*)call->outputs[0]->data)[out] = (Half)sum;
  }
  return ASSAY_OK;
}

static const Fault faults[] = {NO_FAULT, LOSES_A_TOKEN, DROPS_THE_STATE};

#define KERNEL(kernel_name, kernel_op, function, fault)                  \
  &(const AssayKernel) {                                                 \
    .name = (kernel_name), .op = (kernel_op), .dtypes = 1U << ASSAY_F16, \
    .context = &faults[fault], .prepare = prepare, .run = (function)     \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("right_delta", "gated_delta", run_delta, NO_FAULT),
    KERNEL("losing_delta", "gated_delta", run_delta, LOSES_A_TOKEN),
    KERNEL("dropping_delta", "gated_delta", run_delta, DROPS_THE_STATE),
    KERNEL("right_ssm", "ssm_scan", run_ssm, NO_FAULT),
    KERNEL("losing_ssm", "ssm_scan", run_ssm, LOSES_A_TOKEN),
    KERNEL("dropping_ssm", "ssm_scan", run_ssm, DROPS_THE_STATE),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "narrow_states",
                                     sizeof kernels / sizeof *kernels, kernels};
  return &plugin;
}
