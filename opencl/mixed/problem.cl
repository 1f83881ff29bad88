// What both forms of a mixed product share: reading its operands, and finishing a sum.
// See problem.h.
#include "common/divisor.cl"
#include "formats/blocks.cl"

typedef struct {
  long matrix_stride;
  long row_stride;
  long step_stride;
  int storage;
  int along_rows;
} Matrices;

typedef struct {
  Divisor span;
  int spans;
  int scale_storage;
  int zero_storage;
  float zero;
} Scaling;

typedef struct {
  Matrices x;
  Matrices w;
  Scaling scaling;
  int batches, rows, columns, depth;
  int y_storage, bias_storage;
  float low, high;
  int experts, slots_per_row;
  int splits, split_depth;
} Mixed;

typedef struct {
  Source x, w, scales, zero_points, bias, routes;
  Target y;
} Tensors;

#define MIXED_PARAMETERS                                                                        \
  INPUT(x), INPUT(w), INPUT(scales), INPUT(zero_points), INPUT(bias), INPUT(routes), OUTPUT(y), \
      Mixed given
#define MIXED_TENSORS \
  {DATA(x), DATA(w), DATA(scales), DATA(zero_points), DATA(bias), DATA(routes), DATA(y)}

// A large case has a program of its own, whose loops are unrolled around one decoder. The program
// for all other cases holds every decoder, so each of its loops keeps one copy of them.
#ifdef W_STORAGE
#define UNROLL_IF_SPECIALIZED UNROLL
#else
#define UNROLL_IF_SPECIALIZED _Pragma("unroll 1")
#endif

INLINE Mixed specialized(Mixed problem) {
#ifdef W_STORAGE
  problem.x.storage = X_STORAGE;
  problem.w.storage = W_STORAGE;
  problem.x.along_rows = X_ALONG_ROWS;
  problem.w.along_rows = W_ALONG_ROWS;
  if (!X_ALONG_ROWS) problem.x.step_stride = 1;
  if (!W_ALONG_ROWS) problem.w.step_stride = 1;
  problem.scaling.scale_storage = SCALE_STORAGE;
  problem.scaling.zero_storage = ZERO_STORAGE;
#endif
  return problem;
}

INLINE void await_group(void) {
#if GROUP > 1
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

INLINE int divide_up(int value, int step) { return (value + step - 1) / step; }

// Whatever the tensor holds, no read leaves the weights.
INLINE int expert_of(const Mixed* problem, Source routes, int slot) {
  return clamp(((global const int*)routes)[slot], 0, problem->experts - 1);
}

// Where a batch's matrices of x and w begin.
INLINE long2 starts_of(const Mixed* problem, Source routes, int batch) {
  int2 matrices = 0;
  if (problem->experts > 0) {
    matrices = (int2)(batch / problem->slots_per_row, expert_of(problem, routes, batch));
  } else if (problem->batches > 1) {
    matrices = ((global const int2*)routes)[batch];
  }
  return (long2)(matrices.x * problem->x.matrix_stride, matrices.y * problem->w.matrix_stride);
}

INLINE long index_in(Matrices matrices, long start, int row, int step) {
  return start + row * matrices.row_stride + step * matrices.step_stride;
}

// The real values of `count` weights that lie `stride` apart. Lanes from `count` on are 0.
// Only floats may have a stride other than 1, or run along the columns.
INLINE Floats load_weights(const Mixed* problem, const Tensors* tensors, long start, int column,
                           int step, long stride, int count) {
  const int storage = problem->w.storage;
  const long index = index_in(problem->w, start, column, step);
  if (is_block(storage)) return decode_run(tensors->w, (ulong)index / LANES, storage);
  Floats values = load_run(tensors->w, index, stride, count, storage);
  const Scaling scaling = problem->scaling;
  if (scaling.scale_storage == ABSENT) return values;

  const long span = (long)column * scaling.spans + quotient(step, scaling.span);
  float zero = scaling.zero;
  if (scaling.zero_storage != ABSENT) {
    zero = load_value(tensors->zero_points, span, scaling.zero_storage);
  }
  values = (values - zero) * load_value(tensors->scales, span, scaling.scale_storage);
  if (count < LANES) values = lane_numbers() < count ? values : (Floats)0.0f;
  return values;
}

// A short launch would otherwise end by waiting for this load.
INLINE void prefetch_bias(const Mixed* problem, Source bias, int column) {
#if NVIDIA
  if (problem->bias_storage == ABSENT || column >= problem->columns) return;
  const Source from = bias + (long)column * bits_in(problem->bias_storage) / 8;
  __asm__ volatile("prefetch.global.L1 [%0];" ::"l"((ulong)from));
#endif
}

// `row` counts the rows of all batches.
INLINE void finish(const Mixed* problem, Source bias, Target y, long row, int column, float sum) {
  if (problem->bias_storage != ABSENT) sum += load_value(bias, column, problem->bias_storage);
  // Written so that a NaN passes through.
  sum = sum < problem->low ? problem->low : sum;
  sum = sum > problem->high ? problem->high : sum;
  store_value(sum, y, row * problem->columns + column, problem->y_storage);
}
