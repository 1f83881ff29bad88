// Where a row's sums go: to y, or if the keys are split to a part, until all splits are joined.
#include "attention/masking.cl"

// A part has the largest logit and the total of the weights, and from here on the weighted sums.
#define PART_SUMS 4

typedef struct {
  Target y;
  global float* parts;
  Schedule schedule;
  float of_no_keys;
} Results;

INLINE bool leaves_parts(Results results) { return results.schedule.part_floats != 0; }

INLINE global float* part_of(Results results, long row, int split) {
  const long number = row * (int)results.schedule.splits.value + split;
  return results.parts + number * results.schedule.part_floats;
}

// Of four columns of a row.
typedef struct {
  float4 sums;
  float maximum;
  float total;
} Quad;

INLINE void store_result(Results results, Quad quad, long row, int column, Shape shape) {
  float4 four = quad.sums * inverse_of(quad.total, results.of_no_keys);
  const long index = row * shape.value_size + column;
  if (SPECIALIZED && shape.value_size % 4 == 0) {
    store_float4(four, results.y, index, shape.y_storage, true);
    return;
  }
#pragma unroll 1
  for (int i = 0; i < min(shape.value_size - column, 4); ++i) {
    store_float(four.x, results.y, index + i, shape.y_storage, false);
    four = (float4)(four.y, four.z, four.w, 0.0f);
  }
}

INLINE void store_quad(Results results, Quad quad, long row, int column, int split, Shape shape) {
  if (!leaves_parts(results)) {
    store_result(results, quad, row, column, shape);
    return;
  }
  global float* part = part_of(results, row, split);
  *(global float4*)(part + PART_SUMS + column) = quad.sums;
  if (column == 0) *(global float4*)part = (float4)(quad.maximum, quad.total, 0.0f, 0.0f);
}

INLINE void join(Quad* quad, Quad other) {
  const float highest = fmax(quad->maximum, other.maximum);
  const float decay = POWER_OF_2(quad->maximum - SHIFT_FOR(highest));
  const float weight = POWER_OF_2(other.maximum - SHIFT_FOR(highest));
  quad->sums = quad->sums * decay + other.sums * weight;
  quad->total = quad->total * decay + other.total * weight;
  quad->maximum = highest;
}

// On NVIDIA it passes the compute unit's own cache, as the writer may be of the same launch.
INLINE Quad load_quad(global const float* part, int column) {
  Quad quad;
#if NVIDIA >= 80
  float x, y, z, w;
  __asm__ volatile("ld.global.cg.v2.f32 {%0, %1}, [%6]; ld.global.cg.v4.f32 {%2, %3, %4, %5}, [%7];"
                   : "=&f"(quad.maximum), "=&f"(quad.total), "=f"(x), "=f"(y), "=f"(z), "=f"(w)
                   : "l"((ulong)part), "l"((ulong)(part + PART_SUMS + column))
                   : "memory");
  quad.sums = (float4)(x, y, z, w);
#else
  quad.maximum = part[0];
  quad.total = part[1];
  quad.sums = *(global const float4*)(part + PART_SUMS + column);
#endif
  return quad;
}

#define PARTS_AT_ONCE 8  // loads that wait for memory together

// Joins every `slices`-th split from `slice` on.
INLINE Quad join_slice(Results results, long row, int column, int slice, int slices) {
  const int splits = results.schedule.splits.value;
  Quad joined = {(float4)0.0f, -INFINITY, 0.0f};
#pragma unroll 1
  for (int first = slice; first < splits; first += PARTS_AT_ONCE * slices) {
    Quad quads[PARTS_AT_ONCE];
    UNROLL for (int i = 0; i < PARTS_AT_ONCE; ++i) {
      const int split = first + i * slices;
      if (split < splits) quads[i] = load_quad(part_of(results, row, split), column);
    }
    UNROLL for (int i = 0; i < PARTS_AT_ONCE; ++i) {
      if (first + i * slices < splits) join(&joined, quads[i]);
    }
  }
  return joined;
}

#if NVIDIA >= 80
#include "nvidia/handover.cl"

#define JOINING_BARRIER 5

INLINE float exchange_float(float value, uint lane_bits) {
  return as_float(exchange(as_uint(value), lane_bits));
}

// Spares a launch where parts are few. They are joined in a fixed order, whichever task does it.
// All `items` work-items call it, in whole warps, once they have stored their task's parts.
INLINE void join_if_last(Results results, global uint* counters, Task task, Shape shape, uint item,
                         uint items) {
  const Schedule schedule = results.schedule;
  if (!schedule.last_task_joins) return;
  const int block_tasks = (int)schedule.splits.value * (int)schedule.layers.value;
  synchronize_warp();
  if (!team_arrives_last(counters + task.block, block_tasks, JOINING_BARRIER, item, items)) return;

  const uint row_quads = (shape.value_size + 3) / 4;
  const uint slices = 1 << schedule.slice_bits;
  const uint slice = item & (slices - 1);
#pragma unroll 1
  for (uint first = 0; first < task.rows * row_quads; first += items >> schedule.slice_bits) {
    const uint number = first + (item >> schedule.slice_bits);
    const long row = query_of(task, number / row_quads, shape).row;
    const int column = 4 * (number % row_quads);
    Quad quad = join_slice(results, row, column, slice, slices);
#pragma unroll 1
    for (uint bit = 1; bit < slices; bit *= 2) {
      const Quad other = {
          (float4)(exchange_float(quad.sums.x, bit), exchange_float(quad.sums.y, bit),
                   exchange_float(quad.sums.z, bit), exchange_float(quad.sums.w, bit)),
          exchange_float(quad.maximum, bit), exchange_float(quad.total, bit)};
      join(&quad, other);
    }
    if (slice == 0 && number / row_quads < task.rows)
      store_result(results, quad, row, column, shape);
  }
}
#else
#define join_if_last(results, counters, task, shape, item, items)
#endif
