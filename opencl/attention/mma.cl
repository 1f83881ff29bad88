// Fused attention with NVIDIA's mma.sync, for f16 and bf16. Each of four warps keeps FRAGMENTS x 16
// queries, their scores and their sums in registers. KEYS keys and values at a time pass through
// shared memory, each copied while the other is multiplied.

#define ROWS (64 * FRAGMENTS)
#include "attention/staging.cl"

INLINE void score(uint4 queries[FRAGMENTS][KEY_WIDTH / 16], uint keys, Scores* scores) {
  const uint lane = lane_number();
  UNROLL for (int step = 0; step < KEY_WIDTH / 16; ++step) {
    const uint first = keys + place(KEYS, lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2);
    UNROLL for (int j = 0; j < KEYS / 8; j += 2) {
      const uint4 b = load_matrices(first + j * 8 * BLOCK_ROW_BYTES);
      UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
        multiply_fragments(queries[i][step], b.xy, scores[i][j]);
        multiply_fragments(queries[i][step], b.zw, scores[i][j + 1]);
      }
    }
  }
}

INLINE void add_values(uint4 weights[FRAGMENTS][KEYS / 16], uint values, Sums* sums) {
  const uint lane = lane_number();
  UNROLL for (int step = 0; step < KEYS / 16; ++step) {
    UNROLL for (int j = 0; j < VALUE_WIDTH / 8; j += 2) {
      const uint first = values + place(KEYS, lane % 16, j + lane / 16);
      const uint4 b = load_matrices_transposed(first + step * 16 * BLOCK_ROW_BYTES);
      UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
        multiply_fragments(weights[i][step], b.xy, sums[i][j]);
        multiply_fragments(weights[i][step], b.zw, sums[i][j + 1]);
      }
    }
  }
}

kernel __attribute__((reqd_work_group_size(WARPGROUP, 1, 1))) void attention_mma(
    ATTENTION_PARAMETERS) {
  // The queries come before the keys and values, and the results after them.
  DECLARE_SHARED(memory, LARGER(QUERY_BYTES, KEY_BYTES + VALUE_BYTES));
  const uint keys = memory;
  const uint values = memory + KEY_BYTES;
  specialize(&shape, &masking);
  const Task task = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
  const int first_row = (uint)get_local_id(0) / 32 * 16 * FRAGMENTS;
  copy_queries(memory, DATA(q), task, shape);
  await_tile();

  uint4 queries[FRAGMENTS][KEY_WIDTH / 16];
  Softmax softmaxes[FRAGMENTS];
  Sums sums[FRAGMENTS] = {0};
  UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
    start_softmax(softmaxes + i, task, first_row + 16 * i, shape, masking, DATA(sinks));
    const int row = first_row + 16 * i + lane_number() % 16;
    UNROLL for (int step = 0; step < KEY_WIDTH / 16; ++step) {
      queries[i][step] = load_matrices(memory + place(ROWS, row, 2 * step + lane_number() / 16));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  copy_keys(keys, DATA(k), task, task.first_key, shape);

#pragma unroll 1
  for (int key = task.first_key; key < task.end_key; key += KEYS) {
    await_tile();
    copy_values(values, DATA(v), task, key, shape);
    UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
      fetch_runs(softmaxes + i, key, shape, masking, DATA(mask));
    }
    Scores scores[FRAGMENTS] = {0};
    score(queries, keys, scores);
    await_tile();
    copy_keys(keys, DATA(k), task, key + KEYS, shape);
    uint4 weights[FRAGMENTS][KEYS / 16];
    UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
      weigh(scores[i], softmaxes + i, key, shape, masking, DATA(mask));
      scale_sums(sums[i], softmaxes[i].decays);
      round_weights(scores[i], weights[i]);
    }
    add_values(weights, values, sums);
  }
  await_tile();

  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  UNROLL for (int i = 0; i < FRAGMENTS; ++i) {
    finish_rows(sums[i], softmaxes + i, memory, task, first_row + 16 * i, shape, results);
  }
  join_if_last(results, counters, task, shape, get_local_id(0), WARPGROUP);
}
