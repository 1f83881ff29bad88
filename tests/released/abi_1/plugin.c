// A plugin that uses every field of ABI 1. assay/plugin.h beside it is that ABI's header as it was
// released, and must never be edited.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assay/plugin.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(ASSAY_ABI_VERSION == 1, "this must be built on the header beside it");

static AssayStatus answer(const AssayCall* call, AssayStatus status, const char* reason) {
  snprintf(call->message, call->message_size, "%s (%d in, %d out, %d threads): %s", call->op,
           call->input_count, call->output_count, call->threads, reason);
  return status;
}

static const AssayParam* param(const AssayCall* call, const char* name) {
  for (int32_t i = 0; i < call->param_count; ++i) {
    if (strcmp(call->params[i]->name, name) == 0) return call->params[i];
  }
  abort();
}

static int64_t size_of(const AssayTensor* tensor) {
  int64_t size = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

// leaky_relu: strides, alignment, reads past the end, a tunable, and a context.

enum { ALIGNMENT = 64, OVERREAD_BYTES = 12 };

typedef struct {
  bool drops_tail;
} Fault;

static AssayStatus prepare_leaky_relu(const AssayKernel* self, const AssayCall* call,
                                      void** state) {
  if (call->inputs[0]->rank != 2 || call->outputs[0]->dtype != ASSAY_F32) {
    return answer(call, ASSAY_UNSUPPORTED, "f32 matrices only");
  }
  *state = (void*)self->context;
  return ASSAY_OK;
}

static AssayStatus run_leaky_relu(void* state, const AssayCall* call) {
  const Fault* fault = state;
  const AssayTensor* x = call->inputs[0];
  const AssayTensor* y = call->outputs[0];
  if (size_of(x) == 0) return ASSAY_OK;
  if (((uintptr_t)x->data | (uintptr_t)y->data) % ALIGNMENT != 0) {
    return answer(call, ASSAY_ERROR, "misaligned");
  }
  const float alpha = (float)param(call, "alpha")->reals[0];
  const int64_t block = call->tuning[0];
  const int64_t columns = x->shape[1];
  const int64_t end = fault->drops_tail ? columns / block * block : columns;
  for (int64_t row = 0; row < x->shape[0]; ++row) {
    const float* from = (const float*)x->data + row * x->strides[0];
    float* to = (float*)y->data + row * y->strides[0];
    for (int64_t i = 0; i < end; ++i) {
      if (!isfinite(from[i])) return answer(call, ASSAY_ERROR, "not finite");
      to[i] = from[i] < 0 ? alpha * from[i] : from[i];
    }
    (void)((const volatile char*)(from + columns))[OVERREAD_BYTES - 1];
  }
  return ASSAY_OK;
}

static const int64_t blocks[] = {8, 4};
static const AssayTunable block = {.name = "block", .count = 2, .values = blocks};
static const Fault no_fault = {.drops_tail = false};
static const Fault tail_fault = {.drops_tail = true};

#define LEAKY_RELU(NAME, FAULT)                                                           \
  {.name = (NAME),                                                                        \
   .op = "leaky_relu",                                                                    \
   .dtypes = 1U << ASSAY_F32,                                                             \
   .context = (FAULT),                                                                    \
   .traits = ASSAY_STRIDED | ASSAY_IN_PLACE | ASSAY_FINITE_ONLY | ASSAY_NONDETERMINISTIC, \
   .overread_bytes = OVERREAD_BYTES,                                                      \
   .alignment = ALIGNMENT,                                                                \
   .slack = 2.5,                                                                          \
   .tunable_count = 1,                                                                    \
   .tunables = &block,                                                                    \
   .prepare = prepare_leaky_relu,                                                         \
   .run = run_leaky_relu}

static const AssayKernel leaky_relu = LEAKY_RELU("right_leaky_relu", &no_fault);
static const AssayKernel faulty_leaky_relu = LEAKY_RELU("faulty_leaky_relu", &tail_fault);

// fully_connected: quantization, constants, a workspace, and a layout of its own, which is reals.

typedef struct {
  double* x;
  double* w;
  double* y;
  double reals[];
} Layer;

static void dequantize(const AssayTensor* matrix, double* reals) {
  const int64_t columns = matrix->shape[1];
  for (int64_t i = 0; i < size_of(matrix); ++i) {
    const int64_t position[] = {i / columns, i % columns};
    const int64_t channel = matrix->scale_count > 1 ? position[matrix->scale_axis] : 0;
    const int stored = ((const int8_t*)matrix->data)[i];
    reals[i] = (double)matrix->scales[channel] * (stored - matrix->zero_points[channel]);
  }
}

static AssayStatus prepare_layer(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  const AssayTensor* x = call->inputs[0];
  const AssayTensor* w = call->inputs[1];
  const AssayTensor* y = call->outputs[0];
  const bool is_signed = w->dtype == ASSAY_QSYMM8 || w->dtype == ASSAY_QASYMM8_SIGNED;
  if (call->input_count != 2 || !is_signed || y->dtype != x->dtype) {
    return answer(call, ASSAY_UNSUPPORTED, "signed bytes only, and no bias");
  }
  if (x->constant || !w->constant) return answer(call, ASSAY_ERROR, "w alone should be constant");
  if (memchr(w->data, 0x80, (size_t)size_of(w))) return answer(call, ASSAY_ERROR, "w holds -128");

  const size_t bytes = (size_t)(size_of(x) + size_of(w) + size_of(y)) * sizeof(double);
  Layer* layer = *state = malloc(sizeof(Layer) + bytes);
  layer->x = layer->reals;
  layer->w = layer->x + size_of(x);
  layer->y = layer->w + size_of(w);
  dequantize(w, layer->w);
  *call->workspace_bytes = bytes;
  return ASSAY_OK;
}

static AssayStatus load_layer(void* state, const AssayCall* call) {
  const Layer* layer = state;
  dequantize(call->inputs[0], layer->x);
  return ASSAY_OK;
}

static AssayStatus run_layer(void* state, const AssayCall* call) {
  const Layer* layer = state;
  const double* clamp = param(call, "clamp")->reals;
  const int64_t channels = call->inputs[1]->shape[0];
  const int64_t depth = call->inputs[1]->shape[1];
  for (int64_t i = 0; i < size_of(call->outputs[0]); ++i) {
    const double* x = layer->x + i / channels * depth;
    const double* w = layer->w + i % channels * depth;
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += x[k] * w[k];
    layer->y[i] = fmin(fmax(sum, clamp[0]), clamp[1]);
  }
  return ASSAY_OK;
}

static AssayStatus store_layer(void* state, const AssayCall* call) {
  const Layer* layer = state;
  const AssayTensor* y = call->outputs[0];
  for (int64_t i = 0; i < size_of(y); ++i) {
    const double stored = rint(layer->y[i] / y->scales[0]) + y->zero_points[0];
    ((int8_t*)y->data)[i] = (int8_t)fmin(fmax(stored, INT8_MIN), INT8_MAX);
  }
  return ASSAY_OK;
}

static const AssayKernel fully_connected = {
    .name = "right_fully_connected",
    .op = "fully_connected",
    .dtypes = 1U << ASSAY_QASYMM8_SIGNED,
    .traits = ASSAY_SYMMETRIC_WEIGHTS | ASSAY_NARROW_ACCUMULATOR,
    .prepare = prepare_layer,
    .load = load_layer,
    .run = run_layer,
    .store = store_layer,
    .release = free,
};

// pad, where it only crops a vector: the OpenCL target, and parameters that are lists and words.

static AssayStatus prepare_crop(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  *state = NULL;
  const AssayParam* before = param(call, "before");
  const bool crops =
      before->count == 1 && before->ints[0] <= 0 && param(call, "after")->ints[0] <= 0;
  if (crops && strcmp(param(call, "mode")->word, "constant") == 0) return ASSAY_OK;
  return answer(call, ASSAY_UNSUPPORTED, "crops of a vector only");
}

static AssayStatus run_crop(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* x = call->inputs[0];
  const AssayTensor* y = call->outputs[0];
  const size_t start = x->offset + (size_t)-param(call, "before")->ints[0] * sizeof(float);
  const size_t bytes = (size_t)size_of(y) * sizeof(float);
  const size_t chunk = (size_t)call->tuning[0];
  for (size_t done = 0; done < bytes; done += chunk) {
    const size_t count = bytes - done < chunk ? bytes - done : chunk;
    const cl_int status = clEnqueueCopyBuffer(call->queue, x->data, y->data, start + done,
                                              y->offset + done, count, 0, NULL, NULL);
    if (status != CL_SUCCESS) return answer(call, ASSAY_ERROR, "the copy was refused");
  }
  return ASSAY_OK;
}

static const int64_t chunks[] = {64, 65536};
static const AssayTunable chunk = {.name = "chunk", .count = 2, .values = chunks};

static const AssayKernel crop = {
    .name = "right_pad",
    .op = "pad",
    .target = ASSAY_TARGET_OPENCL,
    .dtypes = 1U << ASSAY_F32,
    .tunable_count = 1,
    .tunables = &chunk,
    .prepare = prepare_crop,
    .run = run_crop,
};

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel* const kernels[] = {&leaky_relu, &faulty_leaky_relu, &fully_connected,
                                               &crop};
  static const AssayPlugin plugin = {
      .abi_version = ASSAY_ABI_VERSION,
      .name = "abi_1",
      .kernel_count = sizeof kernels / sizeof *kernels,
      .kernels = kernels,
  };
  return &plugin;
}
