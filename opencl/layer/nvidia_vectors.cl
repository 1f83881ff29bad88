// Steps of vectors.cl for which NVIDIA's GPUs, from compute capability 8.0, have instructions.

typedef union {
  Floats all;
  float lanes[LANES];
} FloatLanes;

// Two lanes of 16 bits are moved as one word.
#if LANES == 2
typedef uint PairVector;
#elif LANES == 4
typedef uint2 PairVector;
#elif LANES == 8
typedef uint4 PairVector;
#else
typedef uint8 PairVector;
#endif

typedef union {
  PairVector all;
  uint pairs[LANES / 2];
} Pairs;

#define BY_LANE(instruction, a, b)                                                   \
  FloatLanes left = {a};                                                             \
  const FloatLanes right = {b};                                                      \
  UNROLL for (int i = 0; i < LANES; ++i) {                                           \
    __asm__(instruction " %0, %0, %1;" : "+f"(left.lanes[i]) : "f"(right.lanes[i])); \
  }                                                                                  \
  return left.all

INLINE Floats raised_to(Floats a, Floats b) { BY_LANE("max.NaN.f32", a, b); }
INLINE Floats lowered_to(Floats a, Floats b) { BY_LANE("min.NaN.f32", a, b); }
INLINE Floats larger_of(Floats a, Floats b) { return raised_to(a, b); }

INLINE Floats load_aligned_bf16(Source from, long index) {
  const Pairs bits = {*(global const PairVector*)(from + 2 * index)};
  FloatLanes values;
  UNROLL for (int i = 0; i < LANES / 2; ++i) {
    values.lanes[2 * i] = as_float(bits.pairs[i] << 16);
    values.lanes[2 * i + 1] = as_float(bits.pairs[i] & 0xffff0000u);
  }
  return values.all;
}

INLINE void store_aligned_bf16(Floats reals, Target to, long index) {
  const FloatLanes values = {reals};
  Pairs bits;
  UNROLL for (int i = 0; i < LANES / 2; ++i) {
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;"
            : "=r"(bits.pairs[i])
            : "f"(values.lanes[2 * i + 1]), "f"(values.lanes[2 * i]));
  }
  *(global PairVector*)(to + 2 * index) = bits.all;
}
