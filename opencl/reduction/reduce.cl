// One pass of a reduction, from a tensor or from an earlier pass's totals.
// KIND says what is merged: f32 values, s32 values in 64 bits, or keys that carry positions.
#include "common/keys.cl"

#define REALS 0
#define INTEGERS 1
#define POSITIONS 2

#if KIND == REALS
#define TOTAL float
#define LEAST (-INFINITY)
#define GREATEST INFINITY
#define WRAPPING(x, N) (x)
#define UNWRAPPED(x, N) (x)
#else
#define TOTAL long
#define LEAST (KIND == POSITIONS ? LONG_MIN : INT_MIN)
#define GREATEST INT_MAX
#define WRAPPING(x, N) JOIN(as_ulong, N)(x)
#define UNWRAPPED(x, N) JOIN(as_long, N)(x)
#endif

enum { SUM, PRODUCT, MIN, MAX };

typedef struct {
  Format from, to;
  long divisor;  // negative unless this is a mean's last pass
  int op;
  int from_totals, to_totals;
  int squares;
  int rank_flip, position_flip;  // all ones to prefer the least value, and the first position
} Pass;

#define DEFINE_MERGE(name, N)                                              \
  INLINE JOIN(TOTAL, N) name(JOIN(TOTAL, N) a, JOIN(TOTAL, N) b, int op) { \
    if (KIND == POSITIONS || op == MAX) return GREATER(a, b);              \
    if (op == SUM) return UNWRAPPED(WRAPPING(a, N) + WRAPPING(b, N), N);   \
    if (op == MIN) return LESSER(a, b);                                    \
    return UNWRAPPED(WRAPPING(a, N) * WRAPPING(b, N), N);                  \
  }
DEFINE_MERGE(merge, )
DEFINE_MERGE(merge_lanes, LANES)

#include "common/team.cl"

INLINE TOTAL identity_of(int op) {
  return op == SUM ? 0 : op == PRODUCT ? 1 : op == MIN ? GREATEST : LEAST;
}

// A large tensor gets a program for its own pass, whose loops have no branches.
INLINE Pass as_built(Pass pass) {
#ifdef OP
  pass.op = OP;
  pass.squares = SQUARES;
  pass.from_totals = false;
  pass.from.storage = FROM_STORAGE;
  pass.to.storage = TO_STORAGE;
#endif
  return pass;
}

INLINE Totals terms_of(Packed packed, Index position, bool along, Pass pass) {
#if KIND == POSITIONS
  const Ints ranks = ranks_of(packed, pass.from, INT_MAX ^ pass.rank_flip) ^ pass.rank_flip;
  return keys_of(ranks, ((int)position + (along ? lane_numbers() : 0)) ^ pass.position_flip);
#elif KIND == INTEGERS
  const Words words = unpack(packed, 4);
  return CONVERT(long, AS(int, pass.squares ? words* words : words));
#else
  const Floats reals = decode(packed, pass.from);
  return pass.squares ? reals * reals : reals;
#endif
}

INLINE Totals load_terms(Source x, Index index, int count, Index position, bool along, Pass pass) {
  if (!pass.from_totals) {
    return terms_of(load_packed(x, index, 1, count, BYTES), position, along, pass);
  }
  global const TOTAL* from = (global const TOTAL*)x + index;
  if (count == LANES) return READ_AS(TOTAL, LANES, from, index % LANES == 0);
  TotalLanes lanes = {(Totals)0};
  FOR_FIRST_LANES(lane, count) lanes.total[lane] = from[lane];
  return lanes.totals;
}

// For a vector that lies along its line, with the identity in the lanes from `count` on.
INLINE Totals load_first_terms(Source x, Index index, int count, Index position, Pass pass) {
  const Totals terms = load_terms(x, index, count, position, true, pass);
  const Totals lanes = JOIN(JOIN(convert_, TOTAL), LANES)(lane_numbers());
  return lanes < (TOTAL)count ? terms : (Totals)identity_of(pass.op);
}

#if KIND == REALS
#define DEFINE_STORE(N)                                                                        \
  INLINE void store_result##N(float##N total, Target y, long index, bool aligned, Pass pass) { \
    if (pass.divisor >= 0) total /= (float)pass.divisor;                                       \
    store_real##N(total, y, index, pass.to, aligned);                                          \
  }
#else
#define DEFINE_STORE(N)                                                                       \
  INLINE void store_result##N(long##N total, Target y, long index, bool aligned, Pass pass) { \
    if (pass.to_totals) {                                                                     \
      WRITE(long, N, total, y, index, aligned);                                               \
      return;                                                                                 \
    }                                                                                         \
    if (KIND == INTEGERS && pass.divisor > 0) total /= pass.divisor;                          \
    const uint##N low = convert_uint##N(as_ulong##N(total)) ^ (uint)pass.position_flip;       \
    WRITE(uint, N, low, y, index, aligned);                                                   \
  }
#endif
DEFINE_STORE()
DEFINE_STORE(4)

INLINE void store_results(Totals totals, Target y, Index index, int count, Pass pass) {
  if (count == LANES) {
    const int bytes = bytes_of(pass.to.storage);
    const bool aligned = is_aligned(y + (long)index * bytes, 4 * bytes);
    const TotalLanes lanes = {totals};
    UNROLL for (int i = 0; i < LANES / 4; ++i) {
      store_result4(lanes.quad[i], y, index + 4 * i, aligned, pass);
    }
  } else {
    const TotalLanes lanes = {totals};
    FOR_FIRST_LANES(lane, count) store_result(lanes.total[lane], y, index + lane, false, pass);
  }
}

#if GPU
#include "reduction/reduce_gpu.cl"
#else
#include "reduction/reduce_cpu.cl"
#endif
