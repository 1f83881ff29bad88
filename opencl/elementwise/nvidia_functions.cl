// Activations for NVIDIA's GPUs, where the library's would take longer than 16-bit elements take to
// arrive from the cache.

// Within 1 ulp. A result below FLT_MIN is 0.
INLINE float quick_reciprocal(float x) {
  __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE Floats sigmoid(Floats x) {
  Lanes lanes = {AS(uint, x * -M_LOG2E_F)};
  FOR_LANES(lane) {
    float power = lanes.real[lane];
    __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    lanes.real[lane] = quick_reciprocal(1.0f + power);
  }
  return lanes.floats;
}

// The gate is 1/2 + x p / q, with the polynomials of error_ratio.cl, cut off at 0 and 1.
INLINE Floats gelu(Floats x) {
  Floats p, q;
  error_polynomials(&p, &q, fmin(x * x, LAST_ERROR_SQUARE / 0.5f), 0.5f, 0.5f * M_SQRT1_2_F);
  const Lanes numerators = {AS(uint, x * p)}, denominators = {AS(uint, q)};
  Lanes gates;
  FOR_LANES(lane) {
    float gate;
    __asm__("fma.rn.sat.f32 %0, %1, %2, 0f3F000000;"
            : "=f"(gate)
            : "f"(numerators.real[lane]), "f"(quick_reciprocal(denominators.real[lane])));
    gates.real[lane] = gate;
  }
  return x * gates.floats;
}
