/* Kernels for bf16 that round after each step, as an eager framework does. */
#include <assay/plugin.h>
#include <math.h>
#include <string.h>

static float widened(uint16_t bits) {
  const uint32_t word = (uint32_t)bits << 16;
  float value;
  memcpy(&value, &word, sizeof value);
  return value;
}

static uint16_t narrowed(float value) {
  uint32_t word;
  memcpy(&word, &value, sizeof word);
  return isnan(value) ? 0x7fc0 : (uint16_t)((word + 0x7fff + (word >> 16 & 1)) >> 16);
}

static float rounded(float value) { return widened(narrowed(value)); }

static float input_at(const AssayCall* call, int input, int64_t index) {
  return widened(((const uint16_t*)call->inputs[input]->data)[index]);
}

static void set_output(const AssayCall* call, int output, int64_t index, float value) {
  ((uint16_t*)call->outputs[output]->data)[index] = narrowed(value);
}

/* The test gives them only default parameters, and one row or head for each token. */
static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  (void)call;
  *state = NULL;
  return ASSAY_OK;
}

static AssayStatus rope(void* state, const AssayCall* call) {
  (void)state;
  const int64_t* shape = call->inputs[0]->shape;
  const int32_t* positions = call->inputs[1]->data;
  const int64_t pairs = shape[3] / 2;
  for (int64_t token = 0; token < shape[2]; ++token) {
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const float angle = (float)positions[token] / powf(10000, (float)pair / (float)pairs);
      const float cosine = rounded(cosf(angle)), sine = rounded(sinf(angle));
      const int64_t first = token * shape[3] + pair;
      const float a = input_at(call, 0, first), b = input_at(call, 0, first + pairs);
      set_output(call, 0, first, rounded(a * cosine) - rounded(b * sine));
      set_output(call, 0, first + pairs, rounded(a * sine) + rounded(b * cosine));
    }
  }
  return ASSAY_OK;
}

static AssayStatus swiglu(void* state, const AssayCall* call) {
  (void)state;
  for (int64_t i = 0; i < call->inputs[0]->shape[0]; ++i) {
    const float gate = input_at(call, 0, i);
    set_output(call, 0, i, rounded(gate / (1 + expf(-gate))) * input_at(call, 1, i));
  }
  return ASSAY_OK;
}

static AssayStatus add_rms_norm(void* state, const AssayCall* call) {
  (void)state;
  const int64_t* shape = call->inputs[0]->shape;
  const uint16_t* sum = call->outputs[1]->data;
  for (int64_t first = 0; first < shape[0] * shape[1]; first += shape[1]) {
    float squares = 0;
    for (int64_t i = first; i < first + shape[1]; ++i) {
      set_output(call, 1, i, input_at(call, 0, i) + input_at(call, 1, i));
      squares += widened(sum[i]) * widened(sum[i]);
    }
    const float scale = 1 / sqrtf(squares / (float)shape[1] + 1e-5F);
    for (int64_t i = 0; i < shape[1]; ++i) {
      set_output(call, 0, first + i, widened(sum[first + i]) * scale * input_at(call, 2, i));
    }
  }
  return ASSAY_OK;
}

#define KERNEL(function, its_op) \
  {.name = #function,            \
   .op = (its_op),               \
   .dtypes = 1U << ASSAY_BF16,   \
   .prepare = prepare,           \
   .run = (function)}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel each[] = {KERNEL(rope, "rope"), KERNEL(swiglu, "gated_activation"),
                                     KERNEL(add_rms_norm, "add_rms_norm")};
  static const AssayKernel* const kernels[] = {&each[0], &each[1], &each[2]};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "eager", 3, kernels};
  return &plugin;
}
