// Fused attention for any GPU, with an online softmax. A work-group is DOWN by ACROSS work-items.
// Each holds ITEM_ROWS x ITEM_KEYS scores, and ITEM_ROWS x COLUMN_QUADS quads of sums.
//
// If a task has several `chunks` of that many columns, their sums take turns in the registers and
// otherwise lie in the parts, so that no score is computed twice.

#include "attention/slices.cl"
#include "common/places.cl"

INLINE void find_logits(Scores scores, const Progress* progress, local const Sight* sights, int key,
                        Shape shape, Masking masking, Source mask) {
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_KEYS; ++j) {
      scores[i][j] = score_of(scores[i][j], masking);
      if (masking.mask_storage == ABSENT) continue;
      const long row = sights[row_of(progress, i)].mask_row;
      const float element = load_mask(mask, row, key + key_of(progress, j), shape, masking);
      scores[i][j] = with_mask(scores[i][j], element, masking);
    }
  }
  if (sights[ROWS - 1].first_key <= key && key + KEYS <= sights[0].end_key) return;
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    const Sight sight = sights[row_of(progress, i)];
    UNROLL for (int j = 0; j < ITEM_KEYS; ++j) {
      if (!is_in_sight(key + key_of(progress, j), sight)) scores[i][j] = -INFINITY;
    }
  }
}

// Writes the weights, and gives what the sums must be multiplied by.
INLINE void weigh(Scores logits, Progress* progress, local float4* highs, local float4* weights,
                  float* decays) {
  float rows[ITEM_ROWS];
  float shifts[ITEM_ROWS];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    shifts[i] = progress->maxima[i];
    UNROLL for (int j = 0; j < ITEM_KEYS; ++j) shifts[i] = fmax(shifts[i], logits[i][j]);
  }
  write_rows(shifts, highs + progress->down, progress->across);
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int other = 0; other < ACROSS; ++other) {
    read_rows(rows, highs + progress->down, other);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) shifts[i] = fmax(shifts[i], rows[i]);
  }
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    decays[i] = POWER_OF_2(progress->maxima[i] - SHIFT_FOR(shifts[i]));
    progress->maxima[i] = shifts[i];
    progress->totals[i] *= decays[i];
    shifts[i] = SHIFT_FOR(shifts[i]);
  }
  UNROLL for (int j = 0; j < ITEM_KEYS; ++j) {
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      rows[i] = POWER_OF_2(logits[i][j] - shifts[i]);
      progress->totals[i] += rows[i];
    }
    write_rows(rows, weights + progress->down, key_of(progress, j));
  }
}

INLINE int column_of(const Progress* progress, int chunk, int j) {
  return 4 * (chunk * CHUNK_QUADS + j * ACROSS + progress->across);
}

INLINE void recall_sums(Progress* progress, int chunk, bool is_first_tile, Task task, Shape shape,
                        Results results) {
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    const int row = row_of(progress, i);
    UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
      const int column = column_of(progress, chunk, j);
      progress->sums[i][j] = 0.0f;
      if (is_first_tile || row >= task.rows || column >= shape.value_size) continue;
      global const float* part = part_of(results, query_of(task, row, shape).row, task.split);
      progress->sums[i][j] = *(global const float4*)(part + PART_SUMS + column);
    }
  }
}

INLINE void store_sums(const Progress* progress, int chunk, Task task, Shape shape,
                       Results results) {
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    const int row = row_of(progress, i);
    UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
      const int column = column_of(progress, chunk, j);
      if (row >= task.rows || column >= shape.value_size) continue;
      const Quad quad = {progress->sums[i][j], progress->maxima[i], progress->totals[i]};
      store_quad(results, quad, query_of(task, row, shape).row, column, task.split, shape);
    }
  }
}

INLINE void add_up_totals(Progress* progress, local float4* table) {
  write_rows(progress->totals, table + progress->down, progress->across);
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) progress->totals[i] = 0.0f;
  UNROLL for (int other = 0; other < ACROSS; ++other) {
    float rows[ITEM_ROWS];
    read_rows(rows, table + progress->down, other);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) progress->totals[i] += rows[i];
  }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_tiled(ATTENTION_PARAMETERS,
                                                                               int chunks) {
  // Two slices of queries and keys, and then the weights.
  local float4 shared[LARGER(2 * DEPTH_SLICE, KEYS * WEIGHT_PITCH)];
  local float4 value_slices[2 * VALUE_SLICE];
  local float4 highs[ACROSS * WEIGHT_PITCH];
  local Sight sights[ROWS];
  specialize(&shape, &masking);
  if (shape.value_size <= 4 * CHUNK_QUADS) chunks = 1;
  const Task task = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  const int first_chunk = task.layer;
  float4 depth_quads[QUERY_FETCHES + KEY_FETCHES];
  fetch_depth(depth_quads, DATA(q), DATA(k), task, task.first_key, 0, shape);
  for (int row = get_local_id(0); row < ROWS; row += ITEMS) {
    sights[row] = sight_of(query_of(task, row, shape), shape, masking);
  }

  Progress progress;
  progress.down = place_down(DOWN, ACROSS);
  progress.across = place_across(DOWN, ACROSS);
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    const Query query = query_of(task, row_of(&progress, i), shape);
    progress.maxima[i] = sink_of(query, task, masking, DATA(sinks));
    progress.totals[i] = progress.across == 0 ? 1.0f : 0.0f;
    UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) progress.sums[i][j] = 0.0f;
  }

  int key = task.first_key;
#pragma unroll 1
  do {
    Scores scores;
    float decays[ITEM_ROWS];
    float4 value_quads[VALUE_FETCHES];
    multiply_keys(scores, &progress, depth_quads, shared, DATA(q), DATA(k), task, key, shape);
    fetch_values(value_quads, DATA(v), task, key, first_chunk + chunks - 1, shape);
    find_logits(scores, &progress, sights, key, shape, masking, DATA(mask));
    weigh(scores, &progress, highs, shared, decays);
    fetch_depth(depth_quads, DATA(q), DATA(k), task, key + KEYS, 0, shape);
    // The first chunk comes last, since the maximum and the total are stored with it.
    int chunk = first_chunk + chunks - 1;
#pragma unroll 1
    do {
      if (chunks > 1) recall_sums(&progress, chunk, key == task.first_key, task, shape, results);
      UNROLL for (int i = 0; i < ITEM_ROWS * COLUMN_QUADS; ++i) {
        progress.sums[i / COLUMN_QUADS][i % COLUMN_QUADS] *= decays[i / COLUMN_QUADS];
      }
      add_values(&progress, value_quads, shared, value_slices, DATA(v), task, key, chunk, shape);
      if (chunk > first_chunk) fetch_values(value_quads, DATA(v), task, key, chunk - 1, shape);
      if (chunks > 1) store_sums(&progress, chunk, task, shape, results);
    } while (--chunk >= first_chunk);
    key += KEYS;
  } while (key < task.end_key);

  add_up_totals(&progress, highs);
  store_sums(&progress, first_chunk, task, shape, results);
  join_if_last(results, counters, task, shape, get_local_id(0), ITEMS);
}
