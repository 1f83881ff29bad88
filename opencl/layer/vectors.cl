// Vectors of LANES neighbouring channels, of which the last in a row may be partial.
#include "common/processor.cl"

// PoCL would take long to build what a CPU gains little from.
#if GPU && (NVIDIA || !defined(POCL_DEVICE_ADDRESS_BITS))
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

typedef JOIN(float, LANES) Floats;
typedef JOIN(int, LANES) Ints;
typedef JOIN(long, LANES) Longs;

#define LANED(function) JOIN(function, LANES)

#define HAS_NVIDIA_VECTORS (GPU && NVIDIA >= 80)

// Each gives a NaN where `a` has one, and larger_of also where `b` has.
#if HAS_NVIDIA_VECTORS
#include "layer/nvidia_vectors.cl"
#else
INLINE Floats raised_to(Floats a, Floats b) { return a < b ? b : a; }
INLINE Floats lowered_to(Floats a, Floats b) { return a > b ? b : a; }
INLINE Floats larger_of(Floats a, Floats b) { return ((b > a) | (b != b)) ? b : a; }
#endif

// Lanes from `count` on are 0. `aligned` promises a whole vector, aligned to its size.
INLINE Floats load_floats(Source from, long index, int count, int storage, bool aligned) {
#if HAS_NVIDIA_VECTORS
  if (aligned && storage == BF16) return load_aligned_bf16(from, index);
#endif
  if (aligned || count >= LANES) return LANED(load_float)(from, index, storage, aligned);
#if !GPU && LANES == 16
  if (storage == F32) return as_float16(load_first_words(from + 4 * index, count));
#endif
  float lanes[LANES] = {0};
  UNROLL for (int i = 0; i < (GPU ? LANES : count); ++i) {
    if (i < count) lanes[i] = load_float(from, index + i, storage, false);
  }
  return LANED(vload)(0, lanes);
}

INLINE Ints load_ints(Source from, long index, int count, int storage, bool aligned) {
  if (aligned || count >= LANES) return LANED(load_int)(from, index, storage, aligned);
  int lanes[LANES] = {0};
  UNROLL for (int i = 0; i < (GPU ? LANES : count); ++i) {
    if (i < count) lanes[i] = load_int(from, index + i, storage, false);
  }
  return LANED(vload)(0, lanes);
}

INLINE void store_reals(Floats reals, Target to, long index, int count, Format format,
                        bool aligned) {
#if HAS_NVIDIA_VECTORS
  if (aligned && format.storage == BF16) {
    store_aligned_bf16(reals, to, index);
    return;
  }
#endif
  if (aligned || count >= LANES) {
    LANED(store_real)(reals, to, index, format, aligned);
    return;
  }
#if !GPU && LANES == 16
  if (format.storage == F32) {
    store_first_words(as_uint16(reals), to + 4 * index, max(count, 0));
    return;
  }
#endif
  float lanes[LANES];
  LANED(vstore)(reals, 0, lanes);
  UNROLL for (int i = 0; i < (GPU ? LANES : count); ++i) {
    if (i < count) store_real(lanes[i], to, index + i, format, false);
  }
}

INLINE void store_s32(Ints values, Target to, long index, int count, bool aligned) {
  if (aligned || count >= LANES) {
    LANED(store_int)(values, to, index, S32, aligned);
    return;
  }
  int lanes[LANES];
  LANED(vstore)(values, 0, lanes);
  UNROLL for (int i = 0; i < (GPU ? LANES : count); ++i) {
    if (i < count) store_int(lanes[i], to, index + i, S32, false);
  }
}
