// Fused attention for CPUs, with an online softmax. The lanes of a vector are 16 queries, so both
// products broadcast keys and values over them, and the softmax needs no step across lanes.

#define LANES 16
#define KEYS 48
#include "attention/cpu_steps.cl"
#include "attention/lane_sights.cl"

#define VECTORS 4  // of queries, which share each conversion of keys and values
#define AT_ONCE 6  // vectors of sums in registers
#define ROW (MAX_SIZE + 16)

// Converts rows to floats, and clears what the last group of AT_ONCE reads beyond them.
static void pack(Source data, long first_row, int rows, int size, int storage, float to[][ROW]) {
  for (int i = 0; i < (rows + AT_ONCE - 1) / AT_ONCE * AT_ONCE; ++i) {
    const long row = (first_row + i) * size;
    const int present = i < rows ? size : 0;
    int j = 0;
    for (; storage == F32 && j + 16 <= present; j += 16) {
      *(float16*)(to[i] + j) = load_floats(data, row + j, 16, F32, false);
    }
    for (; j < present; j += 16) {
      *(float16*)(to[i] + j) = load_cached(data, row + j, size - j, storage, false);
    }
    for (; j < size + AT_ONCE; j += 16) *(float16*)(to[i] + j) = 0.0f;
  }
}

// sums[i] = the sum over steps of scalars[i * apart + step * step_apart] * vectors[step].
INLINE void multiply(const float* scalars, int apart, int step_apart, const float16* vectors,
                     int steps, float16* sums) {
#pragma unroll
  for (int i = 0; i < AT_ONCE; ++i) sums[i] = 0.0f;
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i)
      sums[i] += scalars[i * apart + step * step_apart] * vectors[step];
  }
}

typedef struct {
  float16 queries[MAX_SIZE];
  float16 sums[MAX_SIZE + 16];
  float16 maximum;
  float16 total;
  Sights sights;
} Progress;

static void attend(const Shape* shape, const Masking* masking, Source mask, Progress* progress,
                   int first_key, int count, const float* keys, const float* values) {
  float16 weights[KEYS];
  float16 sums[AT_ONCE];
  float16 highest = progress->maximum;
  float16 mask_elements[KEYS];
  if (MASKED && masking->mask_storage != ABSENT) {
    load_mask_tile(mask, &progress->sights, first_key, count, masking, mask_elements);
  }
  for (int key = 0; key < count; key += AT_ONCE) {
    multiply(keys + key * ROW, ROW, 1, progress->queries, shape->key_size, sums);
#if !MASKED
#pragma unroll
#endif
    for (int i = 0; i < AT_ONCE; ++i) {
      const float16 score = logits_of(sums[i], first_key + key + i, &progress->sights, masking,
                                      mask_elements + key + i);
      highest = score > highest ? score : highest;
      weights[key + i] = score;
    }
  }
  const float16 shift = SHIFT_FOR(highest);
  const float16 decay = weight_of(progress->maximum - shift);
  float16 total = 0.0f;
  for (int key = 0; key < count; ++key) {
    weights[key] = weight_of(weights[key] - shift);
    total += weights[key];
  }
  progress->maximum = highest;
  progress->total = progress->total * decay + total;
  for (int column = 0; column < shape->value_size; column += AT_ONCE) {
    multiply(values + column, 1, ROW, weights, count, sums);
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      progress->sums[column + i] = progress->sums[column + i] * decay + sums[i];
    }
  }
}

// For the task's 16 rows from `first_row` on. `rows` is room for them.
static void start(Progress* progress, Task task, int first_row, Source q, Source sinks,
                  const Shape* shape, const Masking* masking, float rows[][ROW]) {
  for (int lane = 0; lane < 16; ++lane) {
    const Query query = query_of(task, first_row + lane, *shape);
    for (int j = 0; j < shape->key_size; j += 16) {
      *(float16*)(rows[lane] + j) = load_floats(q, query.row * shape->key_size + j,
                                                shape->key_size - j, shape->storage, false);
    }
    ((float*)&progress->maximum)[lane] = sink_of(query, task, *masking, sinks);
    set_lane(&progress->sights, lane, sight_of(query, *shape, *masking));
  }
  for (int j = 0; j < shape->key_size; j += COLUMNS_AT_ONCE) {
    load_columns(rows[0] + j, ROW, progress->queries + j);
  }
  for (int j = 0; j < shape->value_size + 16; ++j) progress->sums[j] = 0.0f;
  progress->total = 1.0f;
}

static void finish(const Progress* progress, Task task, int first_row, const Shape* shape,
                   const Results* results, float rows[][ROW]) {
  for (int j = 0; j < shape->value_size; j += 16) {
    for (int lane = 0; lane < 16; lane += COLUMNS_AT_ONCE) {
      float16 turned[COLUMNS_AT_ONCE];
      load_columns((const float*)(progress->sums + j) + lane, 16, turned);
      for (int i = 0; i < COLUMNS_AT_ONCE; ++i) *(float16*)(rows[lane + i] + j) = turned[i];
    }
  }
  for (int lane = 0; lane < min(task.rows - first_row, 16); ++lane) {
    store_row(*results, (const float16*)rows[lane], ((const float*)&progress->maximum)[lane],
              ((const float*)&progress->total)[lane], query_of(task, first_row + lane, *shape).row,
              task.split, *shape);
  }
}

kernel void attention_lanes(ATTENTION_PARAMETERS) {
  Progress progress[VECTORS];
  float keys[KEYS][ROW] __attribute__((aligned(64)));
  float values[KEYS][ROW] __attribute__((aligned(64)));
  const Task task = task_of(get_group_id(0), shape, schedule, 16 * VECTORS, KEYS);
  const int vectors = (task.rows + 15) / 16;
  for (int i = 0; i < vectors; ++i) {
    start(progress + i, task, 16 * i, DATA(q), DATA(sinks), &shape, &masking, keys);
  }

  for (int key = task.first_key; key < task.end_key; key += KEYS) {
    const int count = min(task.end_key - key, KEYS);
    const long key_row = key_row_of(task, key, shape);
    pack(DATA(k), key_row, count, shape.key_size, shape.key_storage, keys);
    pack(DATA(v), key_row, count, shape.value_size, shape.value_storage, values);
    for (int i = 0; i < vectors; ++i) {
      if (!sees_any(&progress[i].sights, key, count)) continue;
      attend(&shape, &masking, DATA(mask), progress + i, key, count, keys[0], values[0]);
    }
  }

  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  for (int i = 0; i < vectors; ++i) finish(progress + i, task, 16 * i, &shape, &results, keys);
}
