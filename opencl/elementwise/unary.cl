// Three kernels, so that a cheap op does not hold the registers that a costly one needs.
#include "common/reals.cl"
#include "common/walk.cl"
#include "elementwise/functions.cl"
#include "elementwise/waves.cl"

// The order is that of the lists in unary.cpp.
enum { ABS, NEG, RELU, CLAMP, LEAKY_RELU, HARD_SWISH, FLOOR, CEIL, ROUND, SQRT, RSQRT };
enum { EXP, SIGMOID, SILU, ELU, TANH, SOFTPLUS, LOG, ERF, GELU, GELU_BY_TANH };

INLINE Floats limited(Floats x, float low, float high) {
  x = x < low ? (Floats)low : x;
  return x > high ? (Floats)high : x;
}

INLINE Floats simple(Floats x, int op, float2 parameters) {
  switch (op) {
    case ABS:
      return AS(float, AS(int, x) & INT_MAX);
    case NEG:
      return -x;
    case RELU:
      return x < 0.0f ? (Floats)0.0f : x;
    case CLAMP:
      return limited(x, parameters.x, parameters.y);
    case LEAKY_RELU:
      return x < 0.0f ? x * parameters.x : x;
    case HARD_SWISH:
      return x * (limited(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6));
    case FLOOR:
      return round_down(x);
    case CEIL:
      return round_up(x);
    case ROUND:
      return round_to_even(x);
    case SQRT:
      return square_root(x);
    default:
      return reciprocal_root(x);
  }
}

// (1 + tanh t) / 2 is sigmoid(2t), and the factor is 2 sqrt(2 / pi).
INLINE Floats tanh_gelu(Floats x) {
  return x * sigmoid(1.59576912f * x * (1.0f + 0.044715f * x * x));
}

INLINE Floats smooth(Floats x, int op, float2 parameters) {
  switch (op) {
    case EXP:
      return exponential(x);
    case SIGMOID:
      return sigmoid(x);
    case SILU:
      return x * sigmoid(x);
    case ELU:
      return x < 0.0f ? parameters.x * exponential_less_one(x) : x;
    case TANH:
      return hyperbolic_tangent(x);
    case SOFTPLUS:
      return (x < 0.0f ? (Floats)0.0f : x) + log_of_one_plus(exponential(-magnitude(x)));
    case LOG:
      return logarithm(x);
    case ERF:
      return error_function(x);
    case GELU:
      return gelu(x);
    default:
      return tanh_gelu(x);
  }
}

INLINE Floats periodic(Floats x, int op, float2 parameters) { return wave(x, op); }

#define DEFINE_UNARY(function, last_op)                                                     \
  KERNEL void apply_##function(WALK, INPUT(x), OUTPUT(y), Format x_format, Format y_format, \
                               int op, float2 parameters) {                                 \
    FOR_EACH_PIECE(at) {                                                                    \
      ON_EACH_VECTOR_BY_OP(at, 2, op, 0, last_op, {                                         \
        const Floats reals = load_reals(DATA(x), AT(at, 1), x_format);                      \
        store_reals(function(reals, op, parameters), DATA(y), AT(at, 0), y_format);         \
      });                                                                                   \
    }                                                                                       \
  }

#ifndef ONLY_FUNCTIONS
DEFINE_UNARY(simple, RSQRT)
DEFINE_UNARY(smooth, GELU_BY_TANH)
DEFINE_UNARY(periodic, COS)
#endif

#if BYTES != 1
#include "elementwise/gated.cl"
#endif
