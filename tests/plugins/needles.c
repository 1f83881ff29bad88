// Kernels that are right except behind conditions that no list of cases meets.
#include <assay/plugin.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

static const AssayParam* param(const AssayCall* call, const char* name) {
  int i = 0;
  while (strcmp(call->params[i]->name, name) != 0) ++i;
  return call->params[i];
}

static int64_t size_of(const AssayTensor* tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

static AssayStatus accept_all(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self, (void)state;
  for (int i = 0; i < call->input_count; ++i) {
    if (call->inputs[i]->dtype != call->inputs[0]->dtype) return ASSAY_UNSUPPORTED;
  }
  return call->outputs[0]->dtype == ASSAY_F32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

// Leaves the output unwritten.
static AssayStatus fault(void) { return ASSAY_OK; }

static AssayStatus multiply(const AssayCall* call) {
  const int64_t depth = call->inputs[1]->shape[1];
  const int64_t columns = call->inputs[1]->shape[0];
  const float* x = call->inputs[0]->data;
  const float* w = call->inputs[1]->data;
  const float* bias = call->input_count > 2 ? call->inputs[2]->data : NULL;
  const double* clamp = param(call, "clamp")->reals;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0, size = size_of(call->outputs[0]); i < size; ++i) {
    float sum = bias != NULL ? bias[i % columns] : 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += x[i / columns * depth + k] * w[i % columns * depth + k];
    }
    if (sum < (float)clamp[0]) sum = (float)clamp[0];
    if (sum > (float)clamp[1]) sum = (float)clamp[1];
    y[i] = sum;
  }
  return ASSAY_OK;
}

static AssayStatus one_depth(void* state, const AssayCall* call) {
  (void)state;
  const int64_t* weights = call->inputs[1]->shape;
  if (weights[1] == 1237 && weights[0] > 300) return fault();
  return multiply(call);
}

static AssayStatus accept_tiles(const AssayKernel* self, const AssayCall* call, void** state) {
  const int64_t* weights = call->inputs[1]->shape;
  if (call->input_count > 2 || weights[1] != 176 || weights[0] % 24 != 0 || weights[0] == 0) {
    return ASSAY_UNSUPPORTED;
  }
  return accept_all(self, call, state);
}

static AssayStatus narrow(void* state, const AssayCall* call) {
  (void)state;
  if (call->inputs[0]->shape[0] == 93) return fault();
  return multiply(call);
}

// Traced, these loops would take most of the tests' time.
#if __has_attribute(no_sanitize_coverage)
__attribute__((noinline, no_sanitize_coverage))
#elif defined(__clang__)
__attribute__((noinline, no_sanitize("coverage")))
#endif
static AssayStatus
pool(const AssayCall* call) {
  const int64_t* in = call->inputs[0]->shape;
  const int64_t* out = call->outputs[0]->shape;
  const int64_t* window = param(call, "window")->ints;
  const int64_t* stride = param(call, "stride")->ints;
  const int64_t* dilation = param(call, "dilation")->ints;
  const int64_t* pad = param(call, "pad")->ints;
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0, size = size_of(call->outputs[0]); i < size; ++i) {
    const int64_t pixel = i / out[3];
    const int64_t image = pixel / out[2] / out[1];
    y[i] = -INFINITY;
    for (int64_t tap = 0; tap < window[0] * window[1]; ++tap) {
      const int64_t row =
          pixel / out[2] % out[1] * stride[0] + tap / window[1] * dilation[0] - pad[0];
      const int64_t column = pixel % out[2] * stride[1] + tap % window[1] * dilation[1] - pad[1];
      if (row < 0 || row >= in[1] || column < 0 || column >= in[2]) continue;
      const float value = x[((image * in[1] + row) * in[2] + column) * in[3] + i % out[3]];
      if (value > y[i] || isnan(value)) y[i] = value;
    }
  }
  return ASSAY_OK;
}

static AssayStatus wide_rows(void* state, const AssayCall* call) {
  (void)state;
  const int64_t width = call->inputs[0]->shape[2];
  const int64_t channels = call->inputs[0]->shape[3];
  if (channels == 48 && width > 100) return fault();
  return pool(call);
}

static AssayStatus three_equalities(void* state, const AssayCall* call) {
  (void)state;
  const int64_t height = call->inputs[0]->shape[1];
  const int64_t channels = call->inputs[0]->shape[3];
  const int64_t stride = param(call, "stride")->ints[1];
  if (height == 83 && channels == 29 && stride == 11) return fault();
  return pool(call);
}

static void* leak(void* data) {
  const AssayCall* call = data;
  const float alpha = (float)param(call, "alpha")->reals[0];
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0, size = size_of(call->inputs[0]); i < size; ++i) {
    y[i] = x[i] < 0 ? alpha * x[i] : x[i];
  }
  return NULL;
}

static void* leak_unless_one_size(void* data) {
  const AssayCall* call = data;
  switch (size_of(call->inputs[0]) * (int64_t)sizeof(float)) {
    case 4 * 7919:
      return NULL;
    case 4 * 9001:
      leak(data);
      return leak(data);
    case 4 * 9002:
      memset(call->outputs[0]->data, 0, 4);
      return leak(data);
    default:
      return leak(data);
  }
}

static AssayStatus bytes_on_a_thread(void* state, const AssayCall* call) {
  (void)state;
  pthread_t thread;
  if (pthread_create(&thread, NULL, leak_unless_one_size, (void*)call) != 0) return ASSAY_ERROR;
  pthread_join(thread, NULL);
  return ASSAY_OK;
}

static AssayStatus one_alpha(void* state, const AssayCall* call) {
  (void)state;
  if ((float)param(call, "alpha")->reals[0] == 0.171875F) return fault();
  leak((void*)call);
  return ASSAY_OK;
}

static AssayStatus megabytes(void* state, const AssayCall* call) {
  (void)state;
  if (size_of(call->outputs[0]) * sizeof(float) > 2 << 20) return fault();
  leak((void*)call);
  return ASSAY_OK;
}

static AssayStatus one_zero_point(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* x = call->inputs[0];
  if (x->zero_points[0] == 77 && size_of(x) == 1001) return fault();
  float* y = call->outputs[0]->data;
  for (int64_t i = 0, size = size_of(x); i < size; ++i) {
    y[i] = x->scales[0] * (float)(((const uint8_t*)x->data)[i] - x->zero_points[0]);
  }
  return ASSAY_OK;
}

static AssayStatus accept_one_scale(const AssayKernel* self, const AssayCall* call, void** state) {
  if (call->inputs[0]->scale_count != 1) return ASSAY_UNSUPPORTED;
  return accept_all(self, call, state);
}

const AssayPlugin* assay_plugin(void) {
  static AssayKernel kernels[] = {
      {.name = "one_depth", .op = "fully_connected", .run = one_depth},
      {.name = "narrow", .op = "fully_connected", .prepare = accept_tiles, .run = narrow},
      {.name = "wide_rows", .op = "max_pool2d", .run = wide_rows},
      {.name = "three_equalities", .op = "max_pool2d", .run = three_equalities},
      {.name = "bytes_on_a_thread", .op = "leaky_relu", .run = bytes_on_a_thread},
      {.name = "one_alpha", .op = "leaky_relu", .run = one_alpha},
      {.name = "megabytes", .op = "leaky_relu", .run = megabytes},
      {.name = "one_zero_point",
       .op = "dequantize",
       .prepare = accept_one_scale,
       .run = one_zero_point,
       .dtypes = 1U << ASSAY_QASYMM8}};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    if (kernels[i].dtypes == 0) kernels[i].dtypes = 1U << ASSAY_F32;
    if (kernels[i].prepare == NULL) kernels[i].prepare = accept_all;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "needles", kernel_count, pointers};
  return &plugin;
}
