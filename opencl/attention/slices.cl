// The two products of tiled.cl. Both read slices from local memory, of which the next is fetched
// meanwhile. Loops with barriers run at least once, or PoCL would copy all the code after them.

#define LANES 4
#include "attention/parts.cl"

#define ITEMS (DOWN * ACROSS)
#define ROWS (ITEM_ROWS * DOWN)
#define KEYS (ITEM_KEYS * ACROSS)
#define ROW_QUADS (ITEM_ROWS / 4)
#define CHUNK_QUADS (COLUMN_QUADS * ACROSS)
#define FETCHES(quads) (((quads) + ITEMS - 1) / ITEMS)

// A slice of queries and keys is [4 * DEPTH_QUADS][DEPTH_PITCH], with the keys after the rows, and
// one of values [VALUE_KEYS][CHUNK_QUADS]. Odd pitches spread a column over the banks.
#define DEPTH_PITCH ((ROWS + KEYS) / 4 | 1)
#define DEPTH_SLICE (4 * DEPTH_QUADS * DEPTH_PITCH)
#define VALUE_SLICE (VALUE_KEYS * CHUNK_QUADS)
#define QUERY_FETCHES FETCHES(ROWS* DEPTH_QUADS)
#define KEY_FETCHES FETCHES(KEYS* DEPTH_QUADS)
#define VALUE_FETCHES FETCHES(VALUE_SLICE)
#define WEIGHT_PITCH (ROW_QUADS * DOWN + 1)

typedef struct {
  int down;
  int across;
  float maxima[ITEM_ROWS];
  float totals[ITEM_ROWS];  // of its own keys
  float4 sums[ITEM_ROWS][COLUMN_QUADS];
} Progress;

typedef float Scores[ITEM_ROWS][ITEM_KEYS];

// A work-item's quads of rows, keys and columns lie beside those of its neighbours.
INLINE int row_of(const Progress* progress, int i) {
  return 4 * (i / 4 * DOWN + progress->down) + i % 4;
}

INLINE int key_of(const Progress* progress, int j) {
  return 4 * (j / 4 * ACROSS + progress->across) + j % 4;
}

INLINE int fetch_number(int i) { return get_local_id(0) + i * ITEMS; }
INLINE bool is_fetched(int i, int quads) { return quads % ITEMS == 0 || fetch_number(i) < quads; }

INLINE float4 fetch(Source data, long row, bool present, int column, int size, int storage) {
  if (!present || column >= size) return 0.0f;
  return load_cached(data, row * size + column, size - column, storage, SPECIALIZED);
}

INLINE void fetch_depth(float4* quads, Source q, Source k, Task task, int key, int depth,
                        Shape shape) {
  const int column = depth + (uint)get_local_id(0) % DEPTH_QUADS * 4;
  UNROLL for (int i = 0; i < QUERY_FETCHES; ++i) {
    const long row = query_of(task, (uint)fetch_number(i) / DEPTH_QUADS, shape).row;
    quads[i] = fetch(q, row, true, column, shape.key_size, shape.storage);
  }
  UNROLL for (int i = 0; i < KEY_FETCHES; ++i) {
    const int own = key + (uint)fetch_number(i) / DEPTH_QUADS;
    quads[QUERY_FETCHES + i] = fetch(k, key_row_of(task, own, shape), own < task.end_key, column,
                                     shape.key_size, shape.key_storage);
  }
}

INLINE void stash_depth(const float4* quads, local float4* slice) {
  const uint item = get_local_id(0);
  local float* const first =
      (local float*)(slice + item % DEPTH_QUADS * 4 * DEPTH_PITCH) + item / DEPTH_QUADS;
  UNROLL for (int i = 0; i < QUERY_FETCHES + KEY_FETCHES; ++i) {
    const bool is_key = i >= QUERY_FETCHES;
    const int number = is_key ? i - QUERY_FETCHES : i;
    if (!is_fetched(number, (is_key ? KEYS : ROWS) * DEPTH_QUADS)) continue;
    local float* const to = first + is_key * ROWS + number * (ITEMS / DEPTH_QUADS);
    to[0] = quads[i].x;
    to[4 * DEPTH_PITCH] = quads[i].y;
    to[8 * DEPTH_PITCH] = quads[i].z;
    to[12 * DEPTH_PITCH] = quads[i].w;
  }
}

INLINE void add_products(Scores scores, const Progress* progress, local const float4* line) {
  float rows[ITEM_ROWS];
  float keys[ITEM_KEYS];
  UNROLL for (int i = 0; i < ROW_QUADS; ++i) vstore4(line[i * DOWN + progress->down], i, rows);
  UNROLL for (int j = 0; j < ITEM_KEYS / 4; ++j) {
    vstore4(line[ROWS / 4 + j * ACROSS + progress->across], j, keys);
  }
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_KEYS; ++j) scores[i][j] += rows[i] * keys[j];
  }
}

// `quads` holds the first slice.
INLINE void multiply_keys(Scores scores, const Progress* progress, float4* quads,
                          local float4* slices, Source q, Source k, Task task, int key,
                          Shape shape) {
  UNROLL for (int i = 0; i < ITEM_ROWS * ITEM_KEYS; ++i) scores[i / ITEM_KEYS][i % ITEM_KEYS] = 0;
  int side = 0;
  int depth = 0;
#pragma unroll 1
  do {
    local float4* const slice = slices + side * DEPTH_SLICE;
    side ^= 1;
    stash_depth(quads, slice);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int next = depth + 4 * DEPTH_QUADS;
    if (next < shape.key_size) fetch_depth(quads, q, k, task, key, next, shape);
    UNROLL for (int step = 0; step < 4 * DEPTH_QUADS; ++step) {
      const bool may_end = step % 8 == 0 && shape.key_size % (4 * DEPTH_QUADS) != 0;
      if (may_end && depth + step >= shape.key_size) break;
      add_products(scores, progress, slice + step * DEPTH_PITCH);
    }
    depth = next;
  } while (depth < shape.key_size);
}

// Tables of a number for each row are [key or across][WEIGHT_PITCH]. `own` is the table moved on by
// the work-item's place down.
INLINE void write_rows(const float* rows, local float4* own, int line) {
  UNROLL for (int i = 0; i < ROW_QUADS; ++i) own[line * WEIGHT_PITCH + i * DOWN] = vload4(i, rows);
}

INLINE void read_rows(float* rows, local const float4* own, int line) {
  UNROLL for (int i = 0; i < ROW_QUADS; ++i) vstore4(own[line * WEIGHT_PITCH + i * DOWN], i, rows);
}

INLINE void fetch_values(float4* quads, Source v, Task task, int key, int chunk, Shape shape) {
  UNROLL for (int i = 0; i < VALUE_FETCHES; ++i) {
    const int own = key + (uint)fetch_number(i) / CHUNK_QUADS;
    const int column = 4 * (chunk * CHUNK_QUADS + (uint)fetch_number(i) % CHUNK_QUADS);
    const bool present = own < task.end_key && is_fetched(i, VALUE_SLICE);
    quads[i] = fetch(v, key_row_of(task, own, shape), present, column, shape.value_size,
                     shape.value_storage);
  }
}

// `quads` holds the first slice.
INLINE void add_values(Progress* progress, float4* quads, local const float4* weights,
                       local float4* slices, Source v, Task task, int key, int chunk, Shape shape) {
  const int keys = min(KEYS, task.end_key - key);
  int side = 0;
  int first = 0;
#pragma unroll 1
  do {
    local float4* const slice = slices + side * VALUE_SLICE;
    side ^= 1;
    UNROLL for (int i = 0; i < VALUE_FETCHES; ++i) {
      if (is_fetched(i, VALUE_SLICE)) slice[fetch_number(i)] = quads[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int next = first + VALUE_KEYS;
    if (next < keys) fetch_values(quads, v, task, key + next, chunk, shape);
    local const float4* const own_weights = weights + first * WEIGHT_PITCH + progress->down;
    local const float4* const own_values = slice + progress->across;
    UNROLL for (int step = 0; step < VALUE_KEYS; ++step) {
      float rows[ITEM_ROWS];
      read_rows(rows, own_weights, step);
      UNROLL for (int j = 0; j < COLUMN_QUADS; ++j) {
        const float4 value = own_values[step * CHUNK_QUADS + j * ACROSS];
        UNROLL for (int i = 0; i < ITEM_ROWS; ++i) progress->sums[i][j] += rows[i] * value;
      }
    }
    first = next;
  } while (first < keys);
  barrier(CLK_LOCAL_MEM_FENCE);
}
