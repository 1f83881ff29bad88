// An elementwise op or a copy, in a program that a GPU has for one op, its dtypes and its strides.
// The output is contiguous. See dense.h.
#define ONLY_FUNCTIONS
#include "elementwise/binary.cl"
#include "elementwise/unary.cl"

// The order is that of DenseFamily in dense.h.
enum { COPY, CAST, SIMPLE, SMOOTH, ARITHMETIC, GATED, PLAINLY_GATED };
#define HAS_B (FAMILY >= ARITHMETIC)
#define X_BYTES bytes_of(X_STORAGE)
#define Y_BYTES bytes_of(Y_STORAGE)

INLINE Packed transform(Packed a, Packed b, float4 parameters) {
  if (FAMILY == COPY) return a;
  Floats reals = decode(a, unscaled(X_STORAGE));
  const Floats others = decode(b, unscaled(X_STORAGE));
  const Gating gating = {OP, parameters.x, parameters.y, parameters.z};
  const Gating plain_gating = {OP, 1.0f, INFINITY, -0.0f};
  if (FAMILY == SIMPLE) reals = simple(reals, OP, (float2)(parameters.x, parameters.y));
  if (FAMILY == SMOOTH) reals = smooth(reals, OP, (float2)(parameters.x, parameters.y));
  if (FAMILY == ARITHMETIC) reals = combine_reals(reals, others, OP);
  if (FAMILY == GATED) reals = gated(reals, others, gating);
  if (FAMILY == PLAINLY_GATED) reals = gated(reals, others, plain_gating);
  return encode(reals, unscaled(Y_STORAGE));
}

// The index in an input of what goes into the output's vector with this number. Its lanes lie
// A_STEP or B_STEP apart, which is 1 or 0.
#define INDEX_IN(A, vector)                                                                   \
  ((vector) % A##_SIZE_0 * A##_STRIDE_0 + (vector) / A##_SIZE_0 % A##_SIZE_1 * A##_STRIDE_1 + \
   (vector) / A##_SIZE_0 / A##_SIZE_1 % A##_SIZE_2 * A##_STRIDE_2 +                           \
   (vector) / A##_SIZE_0 / A##_SIZE_1 / A##_SIZE_2 * A##_STRIDE_3)

INLINE Packed load_aligned(Source data, uint index, int step) {
  if (step == 0) return pack((Words)load_word(data, index, X_BYTES), X_BYTES);
  return load_whole(data + (ulong)index * X_BYTES, X_BYTES);
}

KERNEL void apply_dense(uint elements, INPUT(a), INPUT(b), OUTPUT(y), float4 parameters) {
  const uint first = (uint)get_group_id(0) * (STEPS * GROUP) + (uint)get_local_id(0);
  const uint whole_vectors = elements / LANES;
  const bool aligned = (A_STEP == 0 || moves_whole(DATA(a), X_BYTES)) &
                       (!HAS_B || B_STEP == 0 || moves_whole(DATA(b), X_BYTES)) &
                       moves_whole(DATA(y), Y_BYTES);
  if (aligned) {
    Packed lefts[STEPS], rights[STEPS];
    UNROLL for (int step = 0; step < STEPS; ++step) {
      const uint vector = first + step * GROUP;
      lefts[step] = rights[step] = 0;
      if (vector >= whole_vectors) continue;
      lefts[step] = load_aligned(DATA(a), INDEX_IN(A, vector), A_STEP);
      if (HAS_B) rights[step] = load_aligned(DATA(b), INDEX_IN(B, vector), B_STEP);
    }
    UNROLL for (int step = 0; step < STEPS; ++step) {
      const uint vector = first + step * GROUP;
      const Packed result = transform(lefts[step], rights[step], parameters);
      if (vector < whole_vectors)
        store_whole(result, DATA(y) + (ulong)vector * (LANES * Y_BYTES), Y_BYTES);
    }
    if (elements % LANES == 0) return;
  }
#pragma unroll 1
  for (uint vector = first; vector < first + STEPS * GROUP; vector += GROUP) {
    if (vector * LANES >= elements || (aligned && vector < whole_vectors)) continue;
    const int count = min(elements - vector * LANES, (uint)LANES);
    const Packed left = load_packed(DATA(a), INDEX_IN(A, vector), A_STEP, count, X_BYTES);
    Packed right = 0;
    if (HAS_B) right = load_packed(DATA(b), INDEX_IN(B, vector), B_STEP, count, X_BYTES);
    store_packed(transform(left, right, parameters), DATA(y), vector * LANES, 1, count, Y_BYTES);
  }
}
