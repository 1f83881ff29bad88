/* Kernels whose faults show only on some values, each beside a twin without the fault. */
#include <assay/plugin.h>
#include <math.h>
#include <string.h>

typedef enum {
  NO_FAULT,
  ROUNDS_NAN,
  TRUNCATES_NAN,
  POSITIVE_NAN_ONLY,
  MAXIMUM_OF_THE_HEAD,
  MAXIMUM_OF_ALL_ROWS,
  SHIFTS_BY_FIRST,
  SKIPS_ZERO_ROWS,
  BIAS_IN_16_BITS,
  BIAS_CLAMPED,
  DOUBLES_THE_SUM,
} Fault;

static int64_t size_of(const AssayTensor* tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

static Fault fault_of(const void* state) { return *(const Fault*)state; }

/* The tests give each kernel only cases that it can run. */
static AssayStatus prepare(const AssayKernel* kernel, const AssayCall* call, void** state) {
  (void)call;
  *state = (void*)kernel->context;
  return ASSAY_OK;
}

static uint16_t bf16_of(uint32_t bits, Fault fault) {
  const int is_negative = bits >> 31 != 0;
  const int is_nan = (bits & 0x7fffffff) > 0x7f800000;
  if (is_nan && fault == TRUNCATES_NAN) return (uint16_t)(bits >> 16);
  if (is_nan && is_negative && fault == POSITIVE_NAN_ONLY) return 0xff80;
  if (is_nan && fault != ROUNDS_NAN) return (uint16_t)(bits >> 16 | 0x40);
  return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static AssayStatus cast_to_bf16(void* state, const AssayCall* call) {
  const uint32_t* x = call->inputs[0]->data;
  uint16_t* y = call->outputs[0]->data;
  for (int64_t i = 0; i < size_of(call->inputs[0]); ++i) y[i] = bf16_of(x[i], fault_of(state));
  return ASSAY_OK;
}

static AssayStatus power(void* state, const AssayCall* call) {
  (void)state;
  const float* a = call->inputs[0]->data;
  const float* b = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < size_of(call->outputs[0]); ++i) y[i] = powf(a[i], b[i]);
  return ASSAY_OK;
}

static float maximum(const float* x, int64_t count) {
  float top = -INFINITY;
  for (int64_t i = 0; i < count; ++i) top = fmaxf(top, x[i]);
  return top;
}

static AssayStatus softmax(void* state, const AssayCall* call) {
  const int64_t length = call->inputs[0]->shape[1];
  const int64_t size = size_of(call->inputs[0]);
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t start = 0; start < size; start += length) {
    float top = maximum(x + start, fault_of(state) == MAXIMUM_OF_THE_HEAD ? 16 : length);
    if (fault_of(state) == MAXIMUM_OF_ALL_ROWS) top = maximum(x, size);
    float sum = 0;
    for (int64_t i = start; i < start + length; ++i) sum += expf(x[i] - top);
    for (int64_t i = start; i < start + length; ++i) y[i] = expf(x[i] - top) / sum;
  }
  return ASSAY_OK;
}

static AssayStatus layer_norm(void* state, const AssayCall* call) {
  const int64_t length = call->inputs[0]->shape[1];
  const float count = (float)length;
  const float* gamma = call->inputs[1]->data;
  for (int64_t start = 0; start < size_of(call->inputs[0]); start += length) {
    const float* x = (const float*)call->inputs[0]->data + start;
    float* y = (float*)call->outputs[0]->data + start;
    float total = 0;
    for (int64_t i = 0; i < length; ++i) total += x[i];
    const float mean = total / count;
    const float shift = fault_of(state) == SHIFTS_BY_FIRST ? x[0] : mean;
    float squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += (x[i] - shift) * (x[i] - shift);
    const float variance = squares / count - (mean - shift) * (mean - shift);
    for (int64_t i = 0; i < length; ++i) y[i] = (x[i] - mean) / sqrtf(variance + 1e-5F) * gamma[i];
  }
  return ASSAY_OK;
}

static AssayStatus float_layer(void* state, const AssayCall* call) {
  const int64_t channels = call->inputs[1]->shape[0];
  const int64_t depth = call->inputs[1]->shape[1];
  const float* bias = call->inputs[2]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < size_of(call->outputs[0]); ++i) {
    const float* x = (const float*)call->inputs[0]->data + i / channels * depth;
    const float* w = (const float*)call->inputs[1]->data + i % channels * depth;
    float sum = bias[i % channels];
    int is_zero_row = 1;
    for (int64_t k = 0; k < depth; ++k) {
      sum += x[k] * w[k];
      is_zero_row = is_zero_row && x[k] == 0;
    }
    y[i] = is_zero_row && fault_of(state) == SKIPS_ZERO_ROWS ? 0 : sum;
  }
  return ASSAY_OK;
}

static int32_t loaded_bias(int32_t bias, Fault fault) {
  if (fault == BIAS_IN_16_BITS) return (int16_t)bias;
  if (fault == BIAS_CLAMPED) return (int32_t)fmin(fmax(bias, -0x1p24), 0x1p24);
  return bias;
}

/* It fails if its 32-bit accumulator overflows. */
static AssayStatus quantized_layer(void* state, const AssayCall* call) {
  const AssayTensor* x = call->inputs[0];
  const AssayTensor* w = call->inputs[1];
  const AssayTensor* y = call->outputs[0];
  const int64_t channels = w->shape[0];
  const int64_t depth = w->shape[1];
  const int32_t* bias = call->inputs[2]->data;
  const float multiplier = x->scales[0] * w->scales[0] / y->scales[0];
  for (int64_t i = 0; i < size_of(y); ++i) {
    const uint8_t* row = (const uint8_t*)x->data + i / channels * depth;
    const uint8_t* weights = (const uint8_t*)w->data + i % channels * depth;
    int32_t sum = loaded_bias(bias[i % channels], fault_of(state));
    for (int64_t k = 0; k < depth; ++k) {
      const int32_t term = (row[k] - x->zero_points[0]) * (weights[k] - w->zero_points[0]);
      if (__builtin_add_overflow(sum, term, &sum)) return ASSAY_ERROR;
    }
    if (fault_of(state) == DOUBLES_THE_SUM) sum = (int32_t)((uint32_t)sum * 2) / 2;
    const float stored = rintf((float)sum * multiplier) + (float)y->zero_points[0];
    ((uint8_t*)y->data)[i] = (uint8_t)fminf(fmaxf(stored, 0), 255);
  }
  return ASSAY_OK;
}

/* F(2, 3) along the rows, for one 1x3 filter on one channel and an even width. */
static AssayStatus winograd(void* state, const AssayCall* call) {
  (void)state;
  const int64_t width = call->outputs[0]->shape[2];
  const float* w = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < size_of(call->outputs[0]); i += 2) {
    const float* x = (const float*)call->inputs[0]->data + i + 2 * (i / width);
    const float even = (x[1] + x[2]) * ((w[0] + w[1] + w[2]) / 2);
    const float odd = (x[2] - x[1]) * ((w[0] - w[1] + w[2]) / 2);
    y[i] = (x[0] - x[2]) * w[0] + even + odd;
    y[i + 1] = even - odd - (x[1] - x[3]) * w[2];
  }
  return ASSAY_OK;
}

#define KERNEL(kernel_name, kernel_op, dtype, function, fault, ...)                      \
  &(const AssayKernel) {                                                                 \
    .name = (kernel_name), .op = (kernel_op), .dtypes = 1U << (dtype),                   \
    .context = &(const Fault){fault}, .prepare = prepare, .run = (function), __VA_ARGS__ \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("cast", "cast", ASSAY_F32, cast_to_bf16, NO_FAULT, ),
    KERNEL("rounds_nan", "cast", ASSAY_F32, cast_to_bf16, ROUNDS_NAN, ),
    KERNEL("truncates_nan", "cast", ASSAY_F32, cast_to_bf16, TRUNCATES_NAN, ),
    KERNEL("positive_nan_only", "cast", ASSAY_F32, cast_to_bf16, POSITIVE_NAN_ONLY, ),
    KERNEL("pow", "pow", ASSAY_F32, power, NO_FAULT, ),
    KERNEL("softmax", "softmax", ASSAY_F32, softmax, NO_FAULT, ),
    KERNEL("maximum_of_the_head", "softmax", ASSAY_F32, softmax, MAXIMUM_OF_THE_HEAD, ),
    KERNEL("maximum_of_all_rows", "softmax", ASSAY_F32, softmax, MAXIMUM_OF_ALL_ROWS, ),
    KERNEL("layer_norm", "layer_norm", ASSAY_F32, layer_norm, NO_FAULT, ),
    KERNEL("shifts_by_first", "layer_norm", ASSAY_F32, layer_norm, SHIFTS_BY_FIRST, ),
    KERNEL("float_layer", "fully_connected", ASSAY_F32, float_layer, NO_FAULT, ),
    KERNEL("skips_zero_rows", "fully_connected", ASSAY_F32, float_layer, SKIPS_ZERO_ROWS, ),
    KERNEL("quantized_layer", "fully_connected", ASSAY_QASYMM8, quantized_layer, NO_FAULT, ),
    KERNEL("bias_in_16_bits", "fully_connected", ASSAY_QASYMM8, quantized_layer, BIAS_IN_16_BITS, ),
    KERNEL("bias_clamped", "fully_connected", ASSAY_QASYMM8, quantized_layer, BIAS_CLAMPED, ),
    KERNEL("doubles_the_sum", "fully_connected", ASSAY_QASYMM8, quantized_layer, DOUBLES_THE_SUM, ),
    KERNEL("winograd", "conv2d", ASSAY_F32, winograd, NO_FAULT, .slack = 64),
    KERNEL("winograd_without_slack", "conv2d", ASSAY_F32, winograd, NO_FAULT, ),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "value_faults",
                                     sizeof kernels / sizeof *kernels, kernels};
  return &plugin;
}
