// Fused attention in f32 on NVIDIA's tensor cores. Each value is cut into two tf32, and three of
// the four products of two values' parts are summed. docs/opencl-products.md has the error
// analysis, which rests on the lengths of the chains of mma here.
//
// Each of WARPS warps takes 16 queries. Those stay in shared memory, and KEYS keys and values at a
// time pass through it, each copied while the other is multiplied.

#define ROWS (16 * WARPS)
#include "attention/fragments.cl"

#define ITEMS (32 * WARPS)
#define STEP 8  // the depth of an mma
// An odd number of chunks, which spreads the rows over the banks.
#define PITCH_OF(width) (4 * (width) + 16)
#define KEY_PITCH PITCH_OF(KEY_WIDTH)
#define VALUE_PITCH PITCH_OF(VALUE_WIDTH)
#define ROW_COPIERS 8
#define ROWS_AT_ONCE (ITEMS / ROW_COPIERS)

#define TF32_BITS 0xffffe000u
#define HALF_OF_LAST_BIT 0x1000u

INLINE uint copier_row() { return (uint)get_local_id(0) / ROW_COPIERS; }

INLINE void copy_row(uint to, int width, Source from, int columns, bool present) {
  UNROLL for (int first = 0; first < width; first += 4 * ROW_COPIERS) {
    const int column = first + (uint)get_local_id(0) % ROW_COPIERS * 4;
    if (column < min(columns, width)) copy_async(to + 4 * column, from + 4 * column, present);
  }
}

INLINE void copy_queries(uint tile, Source q, Task task, Shape shape) {
#pragma unroll 1
  for (int row = copier_row(); row < ROWS; row += ROWS_AT_ONCE) {
    const Source from = q + 4 * query_of(task, row, shape).row * shape.key_size;
    copy_row(tile + row * KEY_PITCH, KEY_WIDTH, from, shape.key_size, /*present=*/true);
  }
}

// Of k or v, from `key` on. Keys past the task's last are zeros.
INLINE void copy_tile(uint tile, int width, Source data, int size, Task task, int key,
                      Shape shape) {
  key += key_at(copier_row());
  const Source from = data + 4 * key_row_of(task, key, shape) * size;
  UNROLL for (int first = 0; first < KEYS; first += ROWS_AT_ONCE) {
    const int step = key_at(first);
    copy_row(tile + (first + copier_row()) * PITCH_OF(width), width, from + 4 * step * size, size,
             key + step < task.end_key);
  }
}

INLINE uint4 difference(uint4 whole, uint4 part) {
  return as_uint4(as_float4(whole) - as_float4(part));
}

// Tensor cores read only the bits of a tf32, so a value is its own first part. This is the second.
INLINE uint4 rest_of(uint4 values) { return difference(values, values & TF32_BITS); }

// The large products take turns between two sums, and the small ones have a third.
INLINE void score(uint queries, uint keys, int size, Scores scores) {
  const uint lane = lane_number();
  queries += lane % 16 * KEY_PITCH + lane / 16 * 16;
  keys += (lane % 8 + lane / 16 * 8) * KEY_PITCH + lane / 8 % 2 * 16;
  Scores large[2] = {0};
  Scores small = {0};
  UNROLL for (int step = 0; step < KEY_WIDTH / STEP; ++step) {
    if (STEP * step >= size) continue;
    const uint4 q = load_matrices(queries + 4 * STEP * step);
    const uint4 q_rest = rest_of(q);
    UNROLL for (int j = 0; j < KEYS / 8; j += 2) {
      const uint4 k = load_matrices(keys + 8 * j * KEY_PITCH + 4 * STEP * step);
      const uint4 k_rest = rest_of(k);
      multiply_fragments(q_rest, k.xy, small[j]);
      multiply_fragments(q_rest, k.zw, small[j + 1]);
      multiply_fragments(q, k.xy, large[step % 2][j]);
      multiply_fragments(q, k.zw, large[step % 2][j + 1]);
      multiply_fragments(q, k_rest.xy, small[j]);
      multiply_fragments(q, k_rest.zw, small[j + 1]);
    }
  }
  UNROLL for (int i = 0; i < KEYS / 2; ++i) {
    const float odd = as_float(small[i / 4][i % 4]) + as_float(large[1][i / 4][i % 4]);
    scores[i / 4][i % 4] = as_uint(odd + as_float(large[0][i / 4][i % 4]));
  }
}

// First operands. A weight cannot overflow, so its first part is rounded, which halves the second.
typedef struct {
  uint4 first[KEYS / STEP];
  uint4 rest[KEYS / STEP];
} Weights;

// The order of a step's keys is free, so a lane keeps its two, and reads their values.
INLINE void cut_weights(Scores whole, Weights* weights) {
  UNROLL for (int step = 0; step < KEYS / STEP; ++step) {
    const uint4 own = (uint4)(whole[step][0], whole[step][2], whole[step][1], whole[step][3]);
    weights->first[step] = (own + HALF_OF_LAST_BIT) & TF32_BITS;
    weights->rest[step] = difference(own, weights->first[step]);
  }
}

// Of 16 columns, the even ones go to one fragment and the odd ones to the next. A tile is summed
// from zero, the small products first.
INLINE void add_values(const Weights* weights, uint values, const float* decays, Sums sums) {
  values += lane_column() * VALUE_PITCH + lane_row(0) * 8;
  UNROLL for (int j = 0; j < VALUE_WIDTH / 8; j += 2) {
    uint4 v[KEYS / STEP];
    uint partial[2][4] = {0};
    UNROLL for (int step = 0; step < KEYS / STEP; ++step) {
      const uint address = values + STEP * step * VALUE_PITCH + 32 * j;
      v[step] = (uint4)(load_shared_pair(address), load_shared_pair(address + VALUE_PITCH));
      const uint4 v_rest = rest_of(v[step]);
      multiply_fragments(weights->rest[step], v[step].even, partial[0]);
      multiply_fragments(weights->rest[step], v[step].odd, partial[1]);
      multiply_fragments(weights->first[step], v_rest.even, partial[0]);
      multiply_fragments(weights->first[step], v_rest.odd, partial[1]);
    }
    UNROLL for (int step = 0; step < KEYS / STEP; ++step) {
      multiply_fragments(weights->first[step], v[step].even, partial[0]);
      multiply_fragments(weights->first[step], v[step].odd, partial[1]);
    }
    UNROLL for (int i = 0; i < 8; ++i) {
      uint* sum = &sums[j + i / 4][i % 4];
      *sum = as_uint(fma(as_float(*sum), decays[i % 4 / 2], as_float(partial[i / 4][i % 4])));
    }
  }
}

INLINE void finish_rows(Sums sums, Softmax* softmax, Task task, int first_row, Shape shape,
                        Results results) {
  join_totals(softmax);
  UNROLL for (int row = 0; row < 2; ++row) {
    if (first_row + lane_row(row) >= task.rows) continue;
    const long y_row = query_of(task, first_row + lane_row(row), shape).row;
    UNROLL for (int j = 0; j < VALUE_WIDTH / 8; j += 2) {
      const uint4 four = (uint4)(sums[j][2 * row], sums[j + 1][2 * row], sums[j][2 * row + 1],
                                 sums[j + 1][2 * row + 1]);
      const Quad quad = {as_float4(four), softmax->maxima[row], softmax->totals[row]};
      const int column = 8 * j + 2 * lane_column();
      if (column < shape.value_size) store_quad(results, quad, y_row, column, task.split, shape);
    }
  }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_tf32x3(
    ATTENTION_PARAMETERS) {
  DECLARE_SHARED(queries, (ROWS + KEYS) * KEY_PITCH + KEYS * VALUE_PITCH);
  const uint keys = queries + ROWS * KEY_PITCH;
  const uint values = keys + KEYS * KEY_PITCH;
  specialize(&shape, &masking);
  const Task task = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
  const int first_row = (uint)get_local_id(0) / 32 * 16;
  copy_queries(queries, DATA(q), task, shape);
  copy_tile(keys, KEY_WIDTH, DATA(k), shape.key_size, task, task.first_key, shape);
  Softmax softmax;
  start_softmax(&softmax, task, first_row, shape, masking, DATA(sinks));
  Sums sums = {0};

#pragma unroll 1
  for (int key = task.first_key; key < task.end_key; key += KEYS) {
    const bool sees_keys = is_any_in_warp(first_row < task.rows && key < softmax.sights[1].end_key);
    await_tile();
    copy_tile(values, VALUE_WIDTH, DATA(v), shape.value_size, task, key, shape);
    Scores scores;
    if (sees_keys) {
      fetch_runs(&softmax, key, shape, masking, DATA(mask));
      score(queries + first_row * KEY_PITCH, keys, shape.key_size, scores);
    }
    await_tile();
    copy_tile(keys, KEY_WIDTH, DATA(k), shape.key_size, task, key + KEYS, shape);
    if (!sees_keys) continue;
    weigh(scores, &softmax, key, shape, masking, DATA(mask));
    Weights weights;
    cut_weights(scores, &weights);
    add_values(&weights, values, softmax.decays, sums);
  }
  await_tile();

  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  finish_rows(sums, &softmax, task, first_row, shape, results);
  join_if_last(results, counters, task, shape, get_local_id(0), ITEMS);
}
