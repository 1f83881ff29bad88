// The sums of a depth that is split among work-groups. See splits.h.
#include "mixed/problem.cl"

// The sums lie as [split, batch, row, column].
INLINE long outputs_of(const Mixed* problem) {
  return (long)problem->batches * problem->rows * problem->columns;
}

// Finishes a sum, or keeps it if it is only that of one split.
INLINE void deliver_sum(const Mixed* problem, const Tensors* tensors, global float* partials,
                        int split, long row, int column, float sum) {
  if (problem->splits > 1) {
    partials[split * outputs_of(problem) + row * problem->columns + column] = sum;
  } else {
    finish(problem, tensors->bias, tensors->y, row, column, sum);
  }
}

// Adds the sums of `count` outputs, always in the same order. Many loads are under way at once.
INLINE void join_sums(const Mixed* problem, global const float* partials, const long* outputs,
                      int count, float* sums) {
  enum { SPLITS_AT_ONCE = 4 };
  // Volatile, since other groups of this launch may have written them.
  global const volatile float* parts = partials;
  UNROLL for (int j = 0; j < count; ++j) sums[j] = 0.0f;
#pragma unroll 1
  for (int first = 0; first < problem->splits; first += SPLITS_AT_ONCE) {
    UNROLL for (int i = 0; i < SPLITS_AT_ONCE; ++i) {
      const long start = min(first + i, problem->splits - 1) * outputs_of(problem);
      UNROLL for (int j = 0; j < count; ++j) {
        const float part = parts[start + outputs[j]];
        sums[j] += first + i < problem->splits ? part : 0.0f;
      }
    }
  }
}

INLINE void join_output(const Mixed* problem, Source bias, Target y, global const float* partials,
                        long row, int column) {
  const long output = row * problem->columns + column;
  float sum;
  join_sums(problem, partials, &output, 1, &sum);
  finish(problem, bias, y, row, column, sum);
}

#if NVIDIA >= 70
#include "nvidia/handover.cl"

// Whether this group is to join the sums of its tile. All of its work-items must ask.
INLINE bool joins_splits(const Mixed* problem, global uint* counter, local int* answer) {
  if (problem->splits == 1) return false;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) *answer = arrives_last(counter, problem->splits);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *answer;
}
#else
// OpenCL 1.2 promises no order between groups, so join.cl does it.
INLINE bool joins_splits(const Mixed* problem, global uint* counter, local int* answer) {
  return false;
}
#endif
