// Fused attention for CPUs, with an online softmax. The lanes of a vector are 16 queries, so both
// products broadcast keys and values over them, and the softmax needs no step across lanes.

#define LANES 16
#define KEYS 48
#include "attention/cpu_steps.cl"
#include "attention/lane_sights.cl"

#define VECTORS 4  // of queries, which share each conversion of keys and values
#define AT_ONCE 6  // vectors of sums in registers
#define ROW (MAX_SIZE + 16)

// A WIDE head is taken in pieces, and its queries and sums lie in the workspace.
#if WIDE
#define PIECE (MAX_SIZE / (16 * AT_ONCE) * (16 * AT_ONCE))
#define HEAD_SPACE global
#else
#define PIECE MAX_SIZE
#define HEAD_SPACE private
#endif

typedef float Row[ROW];

#define FOR_SUMS(i) _Pragma("unroll") for (int i = 0; i < AT_ONCE; ++i)

// Converts a piece of some rows to floats, and clears what the last group of AT_ONCE reads beyond.
static void pack(Source data, long first_row, int rows, int size, int first, int storage, Row* to) {
  const int width = min(size - first, PIECE);
  for (int i = 0; i < (rows + AT_ONCE - 1) / AT_ONCE * AT_ONCE; ++i) {
    const long row = (first_row + i) * size + first;
    const int present = i < rows ? width : 0;
    int j = 0;
    for (; storage == F32 && j + 16 <= present; j += 16) {
      *(float16*)(to[i] + j) = load_floats(data, row + j, 16, F32, false);
    }
    for (; j < present; j += 16) {
      *(float16*)(to[i] + j) = load_cached(data, row + j, width - j, storage, false);
    }
    for (; j < width + AT_ONCE; j += 16) *(float16*)(to[i] + j) = 0.0f;
  }
}

typedef struct {
  HEAD_SPACE float16* queries;
  HEAD_SPACE float16* sums;
  float16 tile[KEYS];  // its products, and then its weights
  float16 maximum;
  float16 total;
  float16 decay;  // of the earlier tiles' sums
  Sights sights;
  bool sees_tile;
} Progress;

static void add_products(Progress* progress, const Row* keys, int count, int first, int width) {
  HEAD_SPACE const float16* queries = progress->queries + first;
  for (int key = 0; key < count; key += AT_ONCE) {
    float16 sums[AT_ONCE] = {0};
    for (int j = 0; j < width; ++j) FOR_SUMS(i) sums[i] += keys[key + i][j] * queries[j];
    FOR_SUMS(i) {
      progress->tile[key + i] = WIDE && first > 0 ? progress->tile[key + i] + sums[i] : sums[i];
    }
  }
}

static void weigh(Progress* progress, const Masking* masking, Source mask, int first_key,
                  int count) {
  float16* tile = progress->tile;
  float16 highest = progress->maximum;
  float16 mask_elements[KEYS];
  if (MASKED && masking->mask_storage != ABSENT) {
    load_mask_tile(mask, &progress->sights, first_key, count, masking, mask_elements);
  }
  for (int key = 0; key < count; ++key) {
    tile[key] =
        logits_of(tile[key], first_key + key, &progress->sights, masking, mask_elements + key);
    highest = tile[key] > highest ? tile[key] : highest;
  }
  const float16 shift = SHIFT_FOR(highest);
  float16 total = 0.0f;
  for (int key = 0; key < count; ++key) {
    tile[key] = weight_of(tile[key] - shift);
    total += tile[key];
  }
  progress->decay = weight_of(progress->maximum - shift);
  progress->maximum = highest;
  progress->total = progress->total * progress->decay + total;
}

static void add_values(Progress* progress, const Row* values, int count, int first, int width) {
  const float16 decay = progress->decay;
  HEAD_SPACE float16* totals = progress->sums + first;
  for (int column = 0; column < width; column += AT_ONCE) {
    float16 sums[AT_ONCE] = {0};
    for (int key = 0; key < count; ++key) {
      FOR_SUMS(i) sums[i] += values[key][column + i] * progress->tile[key];
    }
    FOR_SUMS(i) totals[column + i] = totals[column + i] * decay + sums[i];
  }
}

// For the task's 16 rows from `first_row` on. `rows` is room for a piece of them.
static void start(Progress* progress, Task task, int first_row, Source q, Source sinks,
                  const Shape* shape, const Masking* masking, Row* rows) {
  long starts[16];
  for (int lane = 0; lane < 16; ++lane) {
    const Query query = query_of(task, first_row + lane, *shape);
    starts[lane] = query.row * shape->key_size;
    ((float*)&progress->maximum)[lane] = sink_of(query, task, *masking, sinks);
    set_lane(&progress->sights, lane, sight_of(query, *shape, *masking));
  }
  for (int first = 0; first < shape->key_size; first += PIECE) {
    const int width = min(shape->key_size - first, PIECE);
    for (int lane = 0; lane < 16; ++lane) {
      for (int j = 0; j < width; j += 16) {
        *(float16*)(rows[lane] + j) =
            load_floats(q, starts[lane] + first + j, width - j, shape->storage, false);
      }
    }
    for (int j = 0; j < width; j += COLUMNS_AT_ONCE) {
      float16 turned[COLUMNS_AT_ONCE];
      load_columns(rows[0] + j, ROW, turned);
      for (int i = 0; i < COLUMNS_AT_ONCE; ++i) progress->queries[first + j + i] = turned[i];
    }
  }
  for (int j = 0; j < shape->value_size + 16; ++j) progress->sums[j] = 0.0f;
  progress->total = 1.0f;
}

static void finish(const Progress* progress, Task task, int first_row, const Shape* shape,
                   const Results* results, Row* rows) {
  for (int first = 0; first < shape->value_size; first += PIECE) {
    const int width = min(shape->value_size - first, PIECE);
    for (int j = 0; j < width; j += 16) {
      float16 sums[16];
      for (int i = 0; i < 16; ++i) sums[i] = progress->sums[first + j + i];
      for (int lane = 0; lane < 16; lane += COLUMNS_AT_ONCE) {
        float16 turned[COLUMNS_AT_ONCE];
        load_columns((const float*)sums + lane, 16, turned);
        for (int i = 0; i < COLUMNS_AT_ONCE; ++i) *(float16*)(rows[lane + i] + j) = turned[i];
      }
    }
    for (int lane = 0; lane < min(task.rows - first_row, 16); ++lane) {
      store_columns(*results, (const float16*)rows[lane], first, width,
                    ((const float*)&progress->maximum)[lane],
                    ((const float*)&progress->total)[lane],
                    query_of(task, first_row + lane, *shape).row, task.split, *shape);
    }
  }
}

#define FOR_SEEING(i)               \
  for (int i = 0; i < vectors; ++i) \
    if (progress[i].sees_tile)

// With WIDE, each task has `task_vectors` of the workspace.
kernel void attention_lanes(ATTENTION_PARAMETERS, global float16* workspace, long task_vectors) {
#if WIDE
  global float16* heads = workspace + get_group_id(0) * task_vectors;
#else
  float16 heads[VECTORS * 2 * ROW];
#endif
  Progress progress[VECTORS];
  Row rows[KEYS] __attribute__((aligned(64)));
  const Task task = task_of(get_group_id(0), shape, schedule, 16 * VECTORS, KEYS);
  const int vectors = (task.rows + 15) / 16;
  for (int i = 0; i < vectors; ++i) {
    progress[i].queries = heads + i * ((long)shape.key_size + shape.value_size + 2 * 16);
    progress[i].sums = progress[i].queries + shape.key_size + 16;
    start(progress + i, task, 16 * i, DATA(q), DATA(sinks), &shape, &masking, rows);
  }

  for (int key = task.first_key; key < task.end_key; key += KEYS) {
    const int count = min(task.end_key - key, KEYS);
    const long key_row = key_row_of(task, key, shape);
    for (int i = 0; i < vectors; ++i) {
      progress[i].sees_tile = sees_any(&progress[i].sights, key, count);
    }
    // Keys of size 0 have one piece too.
    for (int first = 0; first < max(shape.key_size, 1); first += PIECE) {
      const int width = min(shape.key_size - first, PIECE);
      pack(DATA(k), key_row, count, shape.key_size, first, shape.key_storage, rows);
      FOR_SEEING(i) add_products(progress + i, rows, count, first, width);
    }
    FOR_SEEING(i) weigh(progress + i, &masking, DATA(mask), key, count);
    for (int first = 0; first < shape.value_size; first += PIECE) {
      const int width = min(shape.value_size - first, PIECE);
      pack(DATA(v), key_row, count, shape.value_size, first, shape.value_storage, rows);
      FOR_SEEING(i) add_values(progress + i, rows, count, first, width);
    }
  }

  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  for (int i = 0; i < vectors; ++i) finish(progress + i, task, 16 * i, &shape, &results, rows);
}
