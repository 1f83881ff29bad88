/* Elementwise kernels that approximate in the usual ways, and some with faults, for accuracy. */
#include <assay/plugin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static float from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static uint32_t to_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* As x86 converts, which C leaves undefined out of range. */
static uint32_t truncated(float value) {
  return fabsf(value) < 0x1p31F ? (uint32_t)(int32_t)value : 0x80000000U;
}

static float clamped(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

/* Its exponent wraps round. */
static float exp_fast(float x) {
  const float n = rintf(x * 1.44269504F);
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  const float p = 1 + r * (1 + r * (0.5F + r * (0.167F + r * 0.0419F)));
  return p * from_bits((truncated(n) + 127) << 23);
}

static float exp_clamped(float x) { return exp_fast(clamped(x, -87, 88)); }
static float exp_coarse(float x) { return from_bits(truncated(12102203.0F * x + 1064986816.0F)); }
static float exp_flushing(float x) { return x < -87.33654F ? 0 : expf(x); }
static float exp_at_ten(float x) { return x == 10 ? 33 : expf(x); }
static float exp_coarse_at_ten(float x) { return x == 10 ? 33 : exp_coarse(x); }
static float exp_slightly_off(float x) { return expf(x) * (x == -20.5F ? 1.001F : 1); }
static float exp_wrong_stretch(float x) { return x >= 4 && x < 8 ? expf(x) / 2 : expf(x); }
static float exp_crashing(float x) { return x == 1000 ? (abort(), 0.0F) : expf(x); }

static float exp_hanging(float x) {
  for (volatile int is_stuck = x < -1e30F; is_stuck;) {
  }
  return expf(x);
}

static float tanh_by_exp(float x) { return (expf(2 * x) - 1) / (expf(2 * x) + 1); }

static float tanh_pade(float x) {
  const float t = clamped(x, -3, 3);
  return t * (27 + t * t) / (27 + 9 * t * t);
}

static float sigmoid_by_tanh(float x) { return 0.5F + 0.5F * tanhf(x / 2); }
static float silu_by_tanh(float x) { return x * sigmoid_by_tanh(x); }
static float sigmoid_fast(float x) { return 1 / (1 + exp_fast(-x)); }
static float gelu_quick(float x) { return x / (1 + expf(-1.702F * x)); }
static float relu_dropping_nan(float x) { return x > 0 ? x : 0; }
static float relu_copying(float x) { return x; }
static float floor_by_cast(float x) {
  const float whole = (float)(int32_t)truncated(x);
  return whole > x ? whole - 1 : whole;
}

static float rsqrt_magic(float x) {
  const float y = from_bits(0x5f3759df - (to_bits(x) >> 1));
  return y * (1.5F - 0.5F * x * y * y);
}

static float sqrt_by_rsqrt(float x) { return x * (1 / sqrtf(x)); }

static float log_fast(float x) {
  const float exponent = (float)((int32_t)(to_bits(x) >> 23) - 127);
  const float m = from_bits((to_bits(x) & 0x7fffff) | 0x3f800000);
  return 0.69314718F * exponent + (-1.49278F + (2.11263F + (-0.729104F + 0.10969F * m) * m) * m);
}

static float sin_short_reduction(float x) { return sinf(x - 6.2831855F * rintf(x / 6.2831855F)); }

static float pow_by_exp(float a, float b) { return exp_fast(b * logf(a)); }
static float div_coarse(float a, float b) {
  const float quotient = a / b;
  return isnormal(quotient) ? from_bits(to_bits(quotient) & ~0xffU) : quotient;
}

typedef struct Approximation {
  float (*function)(float);
  float (*in_tail)(float); /* for the elements past the last whole 4, if they differ */
  int64_t only_length;     /* of a matrix's rows, if it takes no other shape */
  int skips_last;
  float (*binary)(float, float);
} Approximation;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  const Approximation* how = self->context;
  const AssayTensor* x = call->inputs[0];
  *state = (void*)how;
  if (how->only_length && (x->rank != 2 || x->shape[1] != how->only_length)) {
    return ASSAY_UNSUPPORTED;
  }
  const AssayTensor* last = call->inputs[call->input_count - 1];
  if (last->rank != x->rank) return ASSAY_UNSUPPORTED;
  for (int32_t axis = 0; axis < x->rank; ++axis) {
    if (last->shape[axis] != x->shape[axis]) return ASSAY_UNSUPPORTED;
  }
  return x->dtype == call->outputs[0]->dtype ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

static float load(const AssayTensor* x, int64_t i) {
  if (x->dtype == ASSAY_F32) return ((const float*)x->data)[i];
  if (x->dtype == ASSAY_BF16) return from_bits((uint32_t)((const uint16_t*)x->data)[i] << 16);
  return x->scales[0] * (float)(((const uint8_t*)x->data)[i] - x->zero_points[0]);
}

static void store(const AssayTensor* y, int64_t i, float value) {
  if (y->dtype == ASSAY_F32) {
    ((float*)y->data)[i] = value;
  } else if (y->dtype == ASSAY_BF16) {
    const uint32_t bits = to_bits(value);
    const uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    ((uint16_t*)y->data)[i] = isnan(value) ? 0x7fc0 : (uint16_t)rounded;
  } else {
    /* It truncates, and so is up to a step off. */
    const float steps = value / y->scales[0] + (float)y->zero_points[0];
    ((uint8_t*)y->data)[i] = (uint8_t)clamped(steps, 0, 255);
  }
}

static AssayStatus run(void* state, const AssayCall* call) {
  const Approximation* how = state;
  const AssayTensor* x = call->inputs[0];
  int64_t count = 1;
  for (int32_t axis = 0; axis < x->rank; ++axis) count *= x->shape[axis];
  for (int64_t i = 0; i < count - how->skips_last; ++i) {
    const int is_in_tail = how->in_tail && i >= count / 4 * 4;
    const float y = how->binary ? how->binary(load(x, i), load(call->inputs[1], i))
                                : (is_in_tail ? how->in_tail : how->function)(load(x, i));
    store(call->outputs[0], i, y);
  }
  return ASSAY_OK;
}

enum { f32 = 1 << ASSAY_F32, bf16 = 1 << ASSAY_BF16, q8 = 1 << ASSAY_QASYMM8 };

#define KERNEL(NAME, OP, DTYPES, CONTRACT, ...)                                    \
  &(const AssayKernel) {                                                           \
    .name = (NAME), .op = (OP), .dtypes = (DTYPES), .contract = (CONTRACT),        \
    .context = &(const Approximation){__VA_ARGS__}, .prepare = prepare, .run = run \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("exp_libm", "exp", f32, NULL, expf),
    KERNEL("exp_fast", "exp", f32, NULL, exp_fast),
    KERNEL("exp_clamped", "exp", f32, NULL, exp_clamped),
    KERNEL("exp_coarse", "exp", f32 | bf16, NULL, exp_coarse),
    KERNEL("exp_flushing", "exp", f32, NULL, exp_flushing),
    KERNEL("exp_declared", "exp", f32, "domain=-80,80 ulp=2000", exp_crashing),
    KERNEL("exp_boastful", "exp", f32, "domain=-80,80 ulp=20", exp_fast),
    KERNEL("exp_fast_tail", "exp", f32, NULL, expf, .in_tail = exp_clamped),
    KERNEL("exp_rows_of_8", "exp", bf16, NULL, expf, .only_length = 8),
    KERNEL("exp_rows_of_5", "exp", bf16, NULL, expf, .only_length = 5),
    KERNEL("tanh_by_exp", "tanh", f32, NULL, tanh_by_exp),
    KERNEL("tanh_pade", "tanh", f32 | bf16, NULL, tanh_pade),
    KERNEL("tanh_q8", "tanh", q8, NULL, tanhf),
    KERNEL("sigmoid_by_tanh", "sigmoid", f32, NULL, sigmoid_by_tanh),
    KERNEL("silu_by_tanh", "silu", f32, NULL, silu_by_tanh),
    KERNEL("sigmoid_fast", "sigmoid", f32, NULL, sigmoid_fast),
    KERNEL("gelu_quick", "gelu", f32, NULL, gelu_quick),
    KERNEL("relu_dropping_nan", "relu", f32, NULL, relu_dropping_nan),
    KERNEL("floor_by_cast", "floor", f32, NULL, floor_by_cast),
    KERNEL("rsqrt_magic", "rsqrt", f32, NULL, rsqrt_magic),
    KERNEL("sqrt_by_rsqrt", "sqrt", f32, NULL, sqrt_by_rsqrt),
    KERNEL("log_fast", "log", f32, NULL, log_fast),
    KERNEL("sin_short_reduction", "sin", f32, NULL, sin_short_reduction),
    KERNEL("pow_by_exp", "pow", f32, NULL, .binary = pow_by_exp),
    KERNEL("div_coarse", "div", f32, NULL, .binary = div_coarse),

    KERNEL("faulty_at_ten", "exp", f32 | bf16, NULL, exp_at_ten),
    KERNEL("faulty_coarse_at_ten", "exp", f32, NULL, exp_coarse_at_ten),
    KERNEL("faulty_slightly", "exp", f32, NULL, exp_slightly_off),
    KERNEL("faulty_stretch", "exp", f32, NULL, exp_wrong_stretch),
    KERNEL("faulty_relu", "relu", f32, NULL, relu_copying),

    KERNEL("broken_crash", "exp", f32, NULL, exp_crashing),
    KERNEL("broken_hang", "exp", f32, NULL, exp_hanging),
    KERNEL("broken_unwritten", "exp", f32 | bf16 | q8, NULL, expf, .skips_last = 1),
    KERNEL("not_elementwise", "softmax", f32, NULL, expf),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "approximations",
                                     sizeof kernels / sizeof kernels[0], kernels};
  return &plugin;
}
