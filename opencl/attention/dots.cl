// Fused attention for a CPU with few queries to a head of k, which would leave the lanes of
// lanes.cl empty. Here vectors lie along a head, and keys and values are read once, where they lie.

#define LANES 16
#include "attention/cpu_steps.cl"

#define ROWS 8
#define KEYS 32
#define MOST_SCORED_ROWS 2
#define MOST_SUMMED_ROWS 4
#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// Of one query.
typedef struct {
  Floats query[MAX_SIZE / LANES];
  Floats sums[MAX_SIZE / LANES];
  Floats weights[KEYS / LANES];  // of a tile, and before that its products and its logits
  Floats totals;                 // whose sum is that of the weights
  float maximum;
  Sight sight;
} Progress;

// Some keys, or their values.
typedef struct {
  Source data;
  long first;  // an element
  int count;
  int size;
  int storage;
} Tile;

INLINE long byte_of(long element, int storage) {
  return storage == Q8_0 ? element / 32 * Q8_0_BYTES : element * bytes_of(storage);
}

INLINE void fetch_elements(Tile tile, int first, int count) {
  const long end = byte_of(tile.first + first + count, tile.storage);
  for (long at = byte_of(tile.first + first, tile.storage); at < end; at += LINE_BYTES) {
    fetch_ahead(tile.data, at);
  }
}

// Keys past the last repeat it.
INLINE void score(Progress* rows, int height, Tile keys, int first_key) {
  float8 sums[MOST_SCORED_ROWS][COLUMNS_AT_ONCE];
  FOR_EACH(row, MOST_SCORED_ROWS) FOR_EACH(key, COLUMNS_AT_ONCE) sums[row][key] = 0.0f;
  for (int column = 0; column < keys.size; column += LANES) {
    FOR_EACH(key, COLUMNS_AT_ONCE) {
      const long index = keys.first + min(first_key + key, keys.count - 1) * keys.size + column;
      const Floats elements =
          load_cached(keys.data, index, keys.size - column, keys.storage, false);
      FOR_EACH(row, MOST_SCORED_ROWS) {
        if (row < height) add_by_halves(&sums[row][key], rows[row].query[column / LANES], elements);
      }
    }
  }
  FOR_EACH(row, MOST_SCORED_ROWS) {
    if (row < height) *(float4*)((float*)rows[row].weights + first_key) = totals_of(sums[row]);
  }
}

// Meanwhile it asks for the values.
INLINE void score_tile(Progress* progress, int rows, Tile keys, Tile values, int storage) {
  keys.storage = storage;
  for (int key = 0; key < keys.count; key += COLUMNS_AT_ONCE) {
    fetch_elements(values, key * values.size, COLUMNS_AT_ONCE * values.size);
    int row = 0;
    for (; row + MOST_SCORED_ROWS <= rows; row += MOST_SCORED_ROWS) {
      score(progress + row, MOST_SCORED_ROWS, keys, key);
    }
    if (row < rows) score(progress + row, 1, keys, key);
  }
}

// Turns a tile's products into weights, and scales what came before to match.
static void weigh(Progress* progress, int first_key, int count, const Shape* shape,
                  const Masking* masking, Source mask) {
  float* logits = (float*)progress->weights;
  const bool is_plain = masking->cap == 0.0f && masking->mask_storage == ABSENT;
  for (int key = 0; !is_plain && key < count; ++key) {
    logits[key] = score_of(logits[key], *masking);
    if (masking->mask_storage == ABSENT) continue;
    const float element =
        load_mask(mask, progress->sight.mask_row, first_key + key, *shape, *masking);
    logits[key] = with_mask(logits[key], element, *masking);
  }
  const int end_key = min(progress->sight.end_key, first_key + count);
  Floats highest = progress->maximum;
  FOR_EACH(i, KEYS / LANES) {
    const Ints keys = first_key + LANES * i + LANE_NUMBERS;
    Floats seen = progress->weights[i] * (is_plain ? masking->scale : 1.0f);
    seen = keys >= progress->sight.first_key ? seen : (Floats)(-INFINITY);
    seen = keys < end_key ? seen : (Floats)(-INFINITY);
    highest = seen > highest ? seen : highest;
    progress->weights[i] = seen;
  }
  const float8 eight = highest.lo > highest.hi ? highest.lo : highest.hi;
  const float4 four = eight.lo > eight.hi ? eight.lo : eight.hi;
  const float2 two = four.lo > four.hi ? four.lo : four.hi;
  const float maximum = two.x > two.y ? two.x : two.y;
  const float shift = SHIFT_FOR(maximum);
  const Floats decay = weight_of(progress->maximum - shift);
  progress->maximum = maximum;
  progress->totals *= decay;
  FOR_EACH(i, KEYS / LANES) {
    progress->weights[i] = weight_of(progress->weights[i] - shift);
    progress->totals += progress->weights[i];
  }
  for (int column = 0; column < shape->value_size; column += LANES)
    progress->sums[column / LANES] *= decay;
}

INLINE void add_values(Progress* rows, int height, Tile values, int column) {
  Floats sums[MOST_SUMMED_ROWS];
  FOR_EACH(row, MOST_SUMMED_ROWS) sums[row] = 0.0f;
  long index = values.first + column;
#pragma unroll 1
  for (int key = 0; key < values.count; ++key, index += values.size) {
    const Floats elements =
        load_cached(values.data, index, values.size - column, values.storage, false);
    FOR_EACH(row, MOST_SUMMED_ROWS) {
      if (row < height) sums[row] += ((const float*)rows[row].weights)[key] * elements;
    }
  }
  FOR_EACH(row, MOST_SUMMED_ROWS) {
    if (row < height) rows[row].sums[column / LANES] += sums[row];
  }
}

// Meanwhile it asks for the next keys.
INLINE void add_tile(Progress* progress, int rows, Tile keys, Tile values, int storage) {
  values.storage = storage;
  for (int column = 0; column < values.size; column += LANES) {
    if (column < keys.size) fetch_elements(keys, KEYS * (keys.size + column), KEYS * LANES);
    int row = 0;
    for (; row + MOST_SUMMED_ROWS <= rows; row += MOST_SUMMED_ROWS) {
      add_values(progress + row, MOST_SUMMED_ROWS, values, column);
    }
    for (; row + 2 <= rows; row += 2) add_values(progress + row, 2, values, column);
    if (row < rows) add_values(progress + row, 1, values, column);
  }
}

// Calls the function with the storage as its last argument, and a constant.
#define BY_STORAGE(storage, function, progress, rows, keys, values) \
  if (storage == F32) {                                             \
    function(progress, rows, keys, values, F32);                    \
  } else if (storage == F16) {                                      \
    function(progress, rows, keys, values, F16);                    \
  } else if (storage == BF16) {                                     \
    function(progress, rows, keys, values, BF16);                   \
  } else {                                                          \
    function(progress, rows, keys, values, Q8_0);                   \
  }

INLINE void start(Progress* progress, Query query, Source q, Shape shape) {
  for (int column = 0; column < shape.key_size; column += LANES) {
    progress->query[column / LANES] = load_floats(q, query.row * shape.key_size + column,
                                                  shape.key_size - column, shape.storage, false);
  }
  for (int column = 0; column < shape.value_size; column += LANES)
    progress->sums[column / LANES] = 0.0f;
  FOR_EACH(i, KEYS / LANES) progress->weights[i] = 0.0f;
  progress->totals = 0.0f;
  progress->totals.s0 = 1.0f;
}

INLINE void finish(const Progress* progress, long row, int split, Shape shape, Results results) {
  float total = 0.0f;
  for (int lane = 0; lane < LANES; ++lane) total += ((const float*)&progress->totals)[lane];
  store_columns(results, progress->sums, 0, shape.value_size, progress->maximum, total, row, split,
                shape);
}

kernel void attention_dots(ATTENTION_PARAMETERS) {
  Progress progress[ROWS];
  const Task task = task_of(get_group_id(0), shape, schedule, ROWS, KEYS);
  for (int row = 0; row < task.rows; ++row) {
    const Query query = query_of(task, row, shape);
    start(progress + row, query, DATA(q), shape);
    progress[row].maximum = sink_of(query, task, masking, DATA(sinks));
    progress[row].sight = sight_of(query, shape, masking);
  }
  for (int key = task.first_key; key < task.end_key; key += KEYS) {
    const int count = min(task.end_key - key, KEYS);
    const long key_row = key_row_of(task, key, shape);
    const Tile keys = {DATA(k), key_row * shape.key_size, count, shape.key_size, shape.key_storage};
    const Tile values = {DATA(v), key_row * shape.value_size, count, shape.value_size,
                         shape.value_storage};
    BY_STORAGE(shape.key_storage, score_tile, progress, task.rows, keys, values)
    for (int row = 0; row < task.rows; ++row)
      weigh(progress + row, key, count, &shape, &masking, DATA(mask));
    BY_STORAGE(shape.value_storage, add_tile, progress, task.rows, keys, values)
  }
  const Results results = {DATA(y), parts, schedule, masking.of_no_keys};
  for (int row = 0; row < task.rows; ++row) {
    finish(progress + row, query_of(task, row, shape).row, task.split, shape, results);
  }
}
