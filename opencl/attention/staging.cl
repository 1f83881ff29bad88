// Tiles of 16-bit rows on their way through shared memory, to the tensor cores and back. A tile
// lies in swizzled blocks of 64 columns, padded with zeros to KEY_WIDTH or VALUE_WIDTH. One
// warpgroup fills it.
#include "attention/fragments.cl"

#define WARPGROUP 128
#define BLOCK_ROW_BYTES 128
#define BLOCKS_OF(width) (((width) + 63) / 64)
#define TILE_BYTES(rows, width) ((rows) * BLOCK_ROW_BYTES * BLOCKS_OF(width))
// The results leave through the queries' tile.
#define QUERY_BYTES TILE_BYTES(ROWS, LARGER(KEY_WIDTH, VALUE_WIDTH))
#define KEY_BYTES TILE_BYTES(KEYS, KEY_WIDTH)
#define VALUE_BYTES TILE_BYTES(KEYS, VALUE_WIDTH)
#define ROWS_AT_ONCE (WARPGROUP / 8)

#if SPECIALIZED
#define UNROLL_COPIES UNROLL
#else
#define UNROLL_COPIES _Pragma("unroll 1")
#endif

// Of a chunk of 8 elements.
INLINE uint place(uint rows, uint row, uint chunk) {
  return chunk / 8 * rows * BLOCK_ROW_BYTES + swizzled(row, chunk % 8, BLOCK_ROW_BYTES);
}

// The first `count` elements of a chunk, from a tensor whose rows have `size`.
INLINE void copy_chunk(uint to, Source from, int count, int size) {
  if (size % 8 == 0) {
    copy_async(to, from, count > 0);
  } else if (size % 2 == 0) {
    UNROLL for (int i = 0; i < 4; ++i) {
      __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to + 4 * i),
                       "l"((ulong)from + 4 * i), "r"(2 * i < count ? 4 : 0)
                       : "memory");
    }
  } else {
    uint pairs[4] = {0};
    UNROLL for (int i = 0; i < 8; ++i) {
      if (i < count) pairs[i / 2] |= (uint)((global const ushort*)from)[i] << i % 2 * 16;
    }
    store_shared_chunk(to, (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]));
  }
}

INLINE uint copier_row() { return (uint)get_local_id(0) % WARPGROUP / 8; }
INLINE uint copier_chunk() { return (uint)get_local_id(0) % 8; }

// This work-item's chunks of a row, of which `columns` are left.
INLINE void copy_row(uint to, int rows, int width, Source from, bool present, int columns,
                     int size) {
  UNROLL_COPIES for (int block = 0; block < BLOCKS_OF(width); ++block) {
    const int column = 64 * block + 8 * copier_chunk();
    if (column >= width) continue;
    copy_chunk(to + block * rows * BLOCK_ROW_BYTES, from + block * BLOCK_ROW_BYTES,
               present ? columns - column : 0, size);
  }
}

INLINE void copy_queries(uint tile, Source q, Task task, Shape shape) {
  const uint to = tile + place(ROWS, copier_row(), copier_chunk());
#pragma unroll 1
  for (int first = 0; first < ROWS; first += ROWS_AT_ONCE) {
    const int row = first + copier_row();
    const Source from = q + 2 * query_of(task, row, shape).row * shape.key_size;
    copy_row(to + first * BLOCK_ROW_BYTES, ROWS, KEY_WIDTH, from + 16 * copier_chunk(),
             row < task.rows, shape.key_size, shape.key_size);
  }
}

// Of k or v, from `key` on.
INLINE void copy_tile(uint tile, int width, Source data, int size, int first_column, Task task,
                      int key, Shape shape) {
  const uint to = tile + place(KEYS, copier_row(), copier_chunk());
  key += key_at(copier_row());
  const Source from =
      data + 2 * (key_row_of(task, key, shape) * size + first_column + 8 * copier_chunk());
  const int keys_left = task.end_key - key;
  UNROLL_COPIES for (int first = 0; first < KEYS; first += ROWS_AT_ONCE) {
    const int step = key_at(first);
    copy_row(to + first * BLOCK_ROW_BYTES, KEYS, width, from + 2L * step * size, step < keys_left,
             size - first_column, size);
  }
}

INLINE int first_column_of(Task task, Shape shape) {
  return shape.value_size <= VALUE_WIDTH ? 0 : task.layer * VALUE_WIDTH;
}

INLINE void copy_keys(uint tile, Source k, Task task, int key, Shape shape) {
  copy_tile(tile, KEY_WIDTH, k, shape.key_size, 0, task, key, shape);
}

INLINE void copy_values(uint tile, Source v, Task task, int key, Shape shape) {
  copy_tile(tile, VALUE_WIDTH, v, shape.value_size, first_column_of(task, shape), task, key, shape);
}

INLINE void store_chunk(uint from, Target to, int count, int size) {
  const uint4 chunk = load_shared(from);
  if (size % 8 == 0) {
    *(global uint4*)to = chunk;
    return;
  }
  const uint pairs[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
  UNROLL for (int i = 0; i < 8; ++i) {
    if (i < count) ((global ushort*)to)[i] = pairs[i / 2] >> i % 2 * 16;
  }
}

// Through the warp's own rows of the queries' tile, so that neighbours store neighbouring chunks.
INLINE void store_results(Sums sums, uint tile, Task task, int first_row, Shape shape, Target y) {
  const uint pair = tile + place(ROWS, first_row + lane_row(0), 0) + 2 * lane_column();
  UNROLL for (int chunk = 0; chunk < VALUE_WIDTH / 8; ++chunk) {
    const uint to = (pair ^ chunk % 8 * 16) + place(ROWS, 0, chunk / 8 * 8);
    store_shared(to, pack_words(sums[chunk]));
    store_shared(to + 8 * BLOCK_ROW_BYTES, pack_words(sums[chunk] + 2));
  }
  synchronize_warp();
  const int first_column = first_column_of(task, shape);
  const int columns = min(shape.value_size - first_column, VALUE_WIDTH);
  UNROLL_COPIES for (int first = 0; first < 16; first += 4) {
    const int row = first_row + first + lane_number() / 8;
    const Target to = y + 2 * (query_of(task, row, shape).row * shape.value_size + first_column);
    UNROLL_COPIES for (int block = 0; block < BLOCKS_OF(VALUE_WIDTH); ++block) {
      const int chunk = 8 * block + copier_chunk();
      if (row >= task.rows || 8 * chunk >= columns) continue;
      store_chunk(tile + place(ROWS, row, chunk), to + 16 * chunk, columns - 8 * chunk,
                  shape.value_size);
    }
  }
}

INLINE void store_part(Sums sums, const Softmax* softmax, int row, int first_column,
                       global float* part, Shape shape) {
  const int column = first_column + lane_column();
  if (column == 0) *(global float2*)part = (float2)(softmax->maxima[row], softmax->totals[row]);
  global uint2* const pairs = (global uint2*)(part + PART_SUMS + column);
  const int room = (shape.value_size + 3) / 4 * 4 - first_column - lane_column();
  UNROLL for (int chunk = 0; chunk < VALUE_WIDTH / 8; ++chunk) {
    if (8 * chunk < room)
      pairs[4 * chunk] = (uint2)(sums[chunk][2 * row], sums[chunk][2 * row + 1]);
  }
}

// For a warp's 16 rows from `first_row` on.
INLINE void finish_rows(Sums sums, Softmax* softmax, uint tile, Task task, int first_row,
                        Shape shape, Results results) {
  if (first_row >= task.rows) return;
  join_totals(softmax);
  if (leaves_parts(results)) {
    UNROLL for (int row = 0; row < 2; ++row) {
      if (first_row + lane_row(row) >= task.rows) continue;
      const Query query = query_of(task, first_row + lane_row(row), shape);
      store_part(sums, softmax, row, first_column_of(task, shape),
                 part_of(results, query.row, task.split), shape);
    }
    return;
  }
  const float inverses[2] = {inverse_of(softmax->totals[0], results.of_no_keys),
                             inverse_of(softmax->totals[1], results.of_no_keys)};
  scale_sums(sums, inverses);
  store_results(sums, tile, task, first_row, shape, results.y);
}
