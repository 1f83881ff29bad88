/* masked_attention under f32 queries, one key at a time, as a library might write it. Macros give
 * it a fault or a short cut. */
#include <assay/plugin.h>
#include <fp16.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef FAULT
#define FAULT NONE
#endif
#ifndef SHORT_CUT
#define SHORT_CUT NONE
#endif

enum {
  NONE,
  LONG_WINDOW_STARTS_EARLY,
  LONG_WINDOW_STARTS_LATE,
  LONG_CACHE_ENDS_LATE,
  HIDDEN_TILE_MAKES_NAN,
  CAP_AFTER_MASK,
  FINITE_STAND_IN,
  SINK_IS_SCALED,
  SINK_OF_KEY_HEAD,
  /* Short cuts. */
  IN_F16,
  ROUNDS_QUERY_TO_INT8,
  TRUNCATES_QUERY_TO_INT8,
};

static float in_f16(float value) {
  return fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(value));
}
static float narrowed(float value) { return SHORT_CUT == IN_F16 ? in_f16(value) : value; }

static float element(const AssayTensor* tensor, int64_t index) {
  const uint16_t* halves = tensor->data;
  if (tensor->dtype == ASSAY_F32) return ((const float*)tensor->data)[index];
  if (tensor->dtype == ASSAY_F16) return fp16_ieee_to_fp32_value(halves[index]);
  if (tensor->dtype == ASSAY_BF16) return fp32_from_bits((uint32_t)halves[index] << 16);
  if (tensor->dtype == ASSAY_BOOL) {
    const float hidden = FAULT == FINITE_STAND_IN ? -1e4F : -INFINITY;
    return ((const uint8_t*)tensor->data)[index] ? 0 : hidden;
  }
  const uint8_t* block = (const uint8_t*)tensor->data + index / 32 * 34;
  return fp16_ieee_to_fp32_value(block[0] | block[1] << 8) * (float)(int8_t)block[2 + index % 32];
}

static const AssayParam* param(const AssayCall* call, const char* name) {
  const AssayParam* const* found = call->params;
  while (strcmp((*found)->name, name) != 0) ++found;
  return *found;
}

static float bias(const AssayCall* call, int64_t query, int64_t key) {
  if (call->input_count < 4) return 0;
  const AssayTensor* mask = call->inputs[3];
  if (mask->rank == 1 && mask->shape[0] == 0) return 0;
  const int64_t* q = call->inputs[0]->shape;
  const int64_t place[] = {query / q[2] / q[1], query / q[2] % q[1], query % q[2], key};
  int64_t index = 0;
  for (int axis = 0; axis < mask->rank; ++axis) {
    if (mask->shape[axis] > 1) index += place[4 - mask->rank + axis] * mask->strides[axis];
  }
  return element(mask, index);
}

static void read_query(const AssayCall* call, int64_t query, float* q) {
  const int64_t size = call->inputs[0]->shape[3];
  for (int64_t i = 0; i < size; ++i) q[i] = narrowed(element(call->inputs[0], query * size + i));
  if (SHORT_CUT < ROUNDS_QUERY_TO_INT8 || call->inputs[1]->dtype != ASSAY_Q8_0) return;
  for (float* block = q; block < q + size; block += 32) {
    float step = 0;
    for (int i = 0; i < 32; ++i) step = fmaxf(step, fabsf(block[i]) / 127);
    for (int i = 0; i < 32 && step > 0; ++i) {
      const float code = block[i] / step;
      block[i] = (SHORT_CUT == ROUNDS_QUERY_TO_INT8 ? roundf(code) : truncf(code)) * in_f16(step);
    }
  }
}

static float logit(const AssayCall* call, const float* q, int64_t key_row, float added) {
  const int64_t size = call->inputs[0]->shape[3];
  const float cap = (float)param(call, "softcap")->reals[0];
  float score = 0;
  for (int64_t i = 0; i < size; ++i) score += q[i] * element(call->inputs[1], key_row * size + i);
  score *= (float)param(call, "scale")->reals[0];
  if (cap == 0) return score + added;
  if (FAULT == CAP_AFTER_MASK) return cap * tanhf((score + added) / cap);
  return cap * (1 - 2 / (expf(2 * score / cap) + 1)) + added;
}

static void attend(const AssayCall* call, int64_t query, const float* q, float* y) {
  const int64_t *q_shape = call->inputs[0]->shape, *v_shape = call->inputs[2]->shape;
  const int64_t keys = v_shape[2], width = v_shape[3];
  const int64_t first_row = query / q_shape[2] / (q_shape[1] / v_shape[1]) * keys;
  const int64_t own = param(call, "offset")->ints[0] + query % q_shape[2];
  const int64_t window = param(call, "window")->ints[0];
  int64_t first = window > 0 ? own + 1 - window : 0;
  int64_t last = param(call, "causal")->ints[0] ? own : keys;
  if (window >= 1024)
    first += (FAULT == LONG_WINDOW_STARTS_LATE) - (FAULT == LONG_WINDOW_STARTS_EARLY);
  if (own >= 1024) last += FAULT == LONG_CACHE_ENDS_LATE;

  float sink = -INFINITY;
  const int64_t head = query / q_shape[2] % q_shape[1];
  const int64_t key_head = head / (q_shape[1] / v_shape[1]);
  if (call->input_count > 4)
    sink = element(call->inputs[4], FAULT == SINK_OF_KEY_HEAD ? key_head : head);
  if (FAULT == SINK_IS_SCALED && call->input_count > 4)
    sink *= (float)param(call, "scale")->reals[0];
  float top = sink;
  float total = 0;
  memset(y, 0, width * sizeof *y);
  for (int64_t key = first > 0 ? first : 0; key <= last && key < keys; ++key) {
    const float value = logit(call, q, first_row + key, bias(call, query, key));
    if (value == -INFINITY && !(FAULT == HIDDEN_TILE_MAKES_NAN && key >= first + 64)) continue;
    const float shift = value > top ? value : top;
    const float decay = expf(top - shift), weight = expf(value - shift);
    top = shift;
    total = total * decay + weight;
    for (int64_t i = 0; i < width; ++i) {
      const float term = weight * element(call->inputs[2], (first_row + key) * width + i);
      y[i] = narrowed(narrowed(y[i] * decay) + term);
    }
  }
  if (total == 0) return;
  const float of_sink = expf(sink - top);
  for (int64_t i = 0; i < width; ++i) y[i] /= total + of_sink;
}

static int can_read(AssayDType dtype) {
  return dtype == ASSAY_F32 || dtype == ASSAY_F16 || dtype == ASSAY_BF16 || dtype == ASSAY_BOOL ||
         dtype == ASSAY_Q8_0;
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  *state = NULL;
  for (int i = 0; i < call->input_count; ++i) {
    if (!can_read(call->inputs[i]->dtype)) return ASSAY_UNSUPPORTED;
  }
  return call->outputs[0]->dtype == ASSAY_F32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const int64_t* shape = call->inputs[0]->shape;
  float* q = calloc(shape[3], sizeof *q);
  if (q == NULL) return ASSAY_ERROR;
  float* y = call->outputs[0]->data;
  for (int64_t query = 0; query < shape[0] * shape[1] * shape[2]; ++query) {
    read_query(call, query, q);
    attend(call, query, q, y + query * call->outputs[0]->shape[3]);
  }
  free(q);
  return ASSAY_OK;
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {.name = "flash",
                                     .op = "masked_attention",
                                     .dtypes = 1U << ASSAY_F32,
                                     .prepare = prepare,
                                     .run = run};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "mine", 1, kernels};
  return &plugin;
}
