// Fused attention for CPUs, with an online softmax. The lanes of a vector are 16 queries, so both
// products broadcast keys and values over them, and the softmax needs no step across lanes.

#define LANES 16
#include "attention/lane_sights.cl"
#include "attention/parts.cl"

#define MAX_SIZE 256
#define VECTORS 4  // of queries, which share each conversion of keys and values
#define KEYS 48
#define AT_ONCE 6  // vectors of sums in registers
#define ROW (MAX_SIZE + 16)

// Converts rows to floats, and clears what the last group of AT_ONCE reads beyond them.
static void pack(Source data, long first_row, int rows, int size, int storage, float to[][ROW]) {
  for (int i = 0; i < (rows + AT_ONCE - 1) / AT_ONCE * AT_ONCE; ++i) {
    for (int j = 0; j < size + AT_ONCE; j += 16) {
      const bool present = i < rows && j < size;
      *(float16*)(to[i] + j) =
          present ? load_cached(data, (first_row + i) * size + j, size - j, storage, false)
                  : (float16)0.0f;
    }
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

// For x <= 0 or NaN, within 2 ulp, and 0 where the result would be subnormal. PoCL's own exp2
// takes longer than both products.
INLINE float16 weight_of(float16 x) {
  const float16 rounded = x + 0x1.8p23f;
  const float16 f = x - (rounded - 0x1.8p23f);
  // The Taylor series of 2^f, whose next term is below 2^-27 for |f| <= 1/2.
  float16 series = 1.5252734e-5f * f + 1.5403530e-4f;
  series = series * f + 1.3333558e-3f;
  series = series * f + 9.6181291e-3f;
  series = series * f + 5.5504109e-2f;
  series = series * f + 2.4022651e-1f;
  series = series * f + 6.9314718e-1f;
  series = series * f + 1.0f;
  return x < -126.0f ? (float16)0.0f : series * as_float16((as_uint16(rounded) + 127u) << 23);
}

typedef struct {
  float16 queries[MAX_SIZE];
  float16 sums[MAX_SIZE + AT_ONCE];
  float16 maximum;
  float16 total;
  Sights sights;
} Progress;

static void attend(const Shape* shape, const Masking* masking, Source mask, Progress* progress,
                   int first_key, int count, const float* keys, const float* values) {
  float16 weights[KEYS];
  float16 sums[AT_ONCE];
  float16 highest = progress->maximum;
  for (int key = 0; key < count; key += AT_ONCE) {
    multiply(keys + key * ROW, ROW, 1, progress->queries, shape->key_size, sums);
#if !MASKED
#pragma unroll
#endif
    for (int i = 0; i < AT_ONCE; ++i) {
      const float16 score =
          logits_of(sums[i], first_key + key + i, &progress->sights, shape, masking, mask);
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

// For the task's 16 rows from `first_row` on. `row` is room for one of them.
static void start(Progress* progress, Task task, int first_row, Source q, Source sinks,
                  const Shape* shape, const Masking* masking, float* row) {
  for (int lane = 0; lane < 16; ++lane) {
    const Query query = query_of(task, first_row + lane, *shape);
    for (int j = 0; j < shape->key_size; j += 16) {
      *(float16*)(row + j) = load_floats(q, query.row * shape->key_size + j, shape->key_size - j,
                                         shape->storage, false);
    }
    for (int j = 0; j < shape->key_size; ++j) ((float*)&progress->queries[j])[lane] = row[j];
    ((float*)&progress->maximum)[lane] = sink_of(query, task, *masking, sinks);
    set_lane(&progress->sights, lane, sight_of(query, *shape, *masking));
  }
  for (int j = 0; j < shape->value_size + AT_ONCE; ++j) progress->sums[j] = 0.0f;
  progress->total = 1.0f;
}

static void finish(const Progress* progress, int lane, long row, int split, const Shape* shape,
                   const Results* results) {
  const float maximum = ((const float*)&progress->maximum)[lane];
  const float total = ((const float*)&progress->total)[lane];
  for (int j = 0; j < shape->value_size; j += 4) {
    const float* sums = (const float*)&progress->sums[j] + lane;
    const Quad quad = {(float4)(sums[0], sums[16], sums[32], sums[48]), maximum, total};
    store_quad(*results, quad, row, j, split, *shape);
  }
}

kernel void attention_lanes(ATTENTION_PARAMETERS) {
  Progress progress[VECTORS];
  float keys[KEYS][ROW] __attribute__((aligned(64)));
  float values[KEYS][ROW] __attribute__((aligned(64)));
  const Task task = task_of(get_group_id(0), shape, schedule, 16 * VECTORS, KEYS);
  const int vectors = (task.rows + 15) / 16;
  for (int i = 0; i < vectors; ++i) {
    start(progress + i, task, 16 * i, DATA(q), DATA(sinks), &shape, &masking, keys[0]);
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
  for (int row = 0; row < task.rows; ++row) {
    finish(progress + row / 16, row % 16, query_of(task, row, shape).row, task.split, &shape,
           &results);
  }
}
