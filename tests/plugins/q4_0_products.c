/* fully_connected on q4_0 weights, with activations that are quantized in several ways. */
#include <assay/plugin.h>
#include <math.h>

typedef struct Rule {
  int span; /* 0: the activations stay floats */
  int truncates;
  int skips_block; /* the last of a row of exactly three */
} Rule;

static float from_f16(const uint8_t* bytes) {
  const int exponent = bytes[1] >> 2 & 31;
  const int mantissa = (bytes[1] & 3) << 8 | bytes[0];
  const float size =
      exponent ? ldexpf((float)(1024 + mantissa), exponent - 25) : ldexpf((float)mantissa, -24);
  return bytes[1] & 128 ? -size : size;
}

static float weight(const uint8_t* row, int64_t k) {
  const uint8_t* block = row + k / 32 * 18;
  const int code = block[2 + k % 16] >> (k % 32 / 16 * 4) & 15;
  return from_f16(block) * (float)(code - 8);
}

static float dot(const Rule* rule, const float* x, const uint8_t* row, int64_t depth) {
  const int64_t span = rule->span ? rule->span : 32;
  const int64_t end = rule->skips_block && depth == 96 ? 64 : depth;
  float sum = 0;
  for (int64_t first = 0; first < end; first += span) {
    const int64_t last = first + span < end ? first + span : end;
    float largest = 0;
    for (int64_t k = first; k < last; ++k) largest = fmaxf(largest, fabsf(x[k]));
    const float scale = largest / 127;
    for (int64_t k = first; k < last; ++k) {
      float value = x[k];
      if (rule->span && scale > 0)
        value = scale * (rule->truncates ? truncf : roundf)(value / scale);
      sum += value * weight(row, k);
    }
  }
  return sum;
}

/* It trusts `dtypes` for its weights. */
static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const double* clamp = call->params[0]->reals;
  const int is_plain = call->input_count == 2 && isinf(clamp[0]) && isinf(clamp[1]);
  const int is_f32 = call->inputs[0]->dtype == ASSAY_F32 && call->outputs[0]->dtype == ASSAY_F32;
  *state = (void*)self->context;
  return is_plain && is_f32 ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static AssayStatus run(void* state, const AssayCall* call) {
  const int64_t* shape = call->outputs[0]->shape;
  const int64_t depth = call->inputs[0]->shape[1];
  const float* x = call->inputs[0]->data;
  const uint8_t* w = call->inputs[1]->data;
  float* y = call->outputs[0]->data;
  for (int64_t m = 0; m < shape[0]; ++m) {
    for (int64_t n = 0; n < shape[1]; ++n) {
      y[m * shape[1] + n] = dot(state, x + m * depth, w + n * (depth / 32 * 18), depth);
    }
  }
  return ASSAY_OK;
}

#define KERNEL(NAME, ...)                                                         \
  &(const AssayKernel) {                                                          \
    .name = NAME, .op = "fully_connected", .context = &(const Rule){__VA_ARGS__}, \
    .prepare = prepare, .run = run, .dtypes = 1U << ASSAY_Q4_0                    \
  }

/* It does not name q4_0, and so prepare would have to look at the weights. */
static const AssayKernel careless = {.name = "careless",
                                     .op = "fully_connected",
                                     .context = &(const Rule){0},
                                     .prepare = prepare,
                                     .run = run,
                                     .dtypes = 1U << ASSAY_F32};

static const AssayKernel* const kernels[] = {&careless,
                                             KERNEL("exact", .span = 0),
                                             KERNEL("span_32", .span = 32),
                                             KERNEL("span_256", .span = 256),
                                             KERNEL("truncates", .span = 32, .truncates = 1),
                                             KERNEL("skips_block", .skips_block = 1)};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "q4", sizeof kernels / sizeof kernels[0],
                                     kernels};
  return &plugin;
}
