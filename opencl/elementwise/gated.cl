// gated_activation. It is a part of unary.cl, whose functions it uses.

// The order is that of the list in gated.cpp.
enum { BY_SILU, BY_GELU, BY_TANH_GELU, BY_RELU, BY_SIGMOID };

typedef struct {
  int activation;
  float alpha, limit, shift;
} Gating;

INLINE Floats activated(Floats x, Gating gating) {
  switch (gating.activation) {
    case BY_SILU:
      return x * sigmoid(gating.alpha * x);
    case BY_GELU:
      return gelu(x);
    case BY_TANH_GELU:
      return tanh_gelu(x);
    case BY_RELU:
      return x < 0.0f ? (Floats)0.0f : x;
    default:
      return sigmoid(x);
  }
}

INLINE Floats gated(Floats gates, Floats ups, Gating gating) {
  const Floats factors = limited(ups, -gating.limit, gating.limit) + gating.shift;
  return activated(limited(gates, -INFINITY, gating.limit), gating) * factors;
}

#ifndef ONLY_FUNCTIONS
KERNEL void apply_gated(WALK, INPUT(gate), INPUT(up), OUTPUT(y), Format format, Format y_format,
                        Gating gating) {
  FOR_EACH_PIECE(at) {
    ON_EACH_VECTOR_BY_OP(at, 3, gating.activation, BY_SILU, BY_SIGMOID, {
      const Floats gates = load_reals(DATA(gate), AT(at, 1), format);
      const Floats ups = load_reals(DATA(up), AT(at, 2), format);
      store_reals(gated(gates, ups, gating), DATA(y), AT(at, 0), y_format);
    });
  }
}
#endif
