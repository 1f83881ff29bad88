// The stages in shared memory that feed the tensor cores. Each holds ROW_BYTES of depth for the
// tile's rows and then for its columns.

#include "nvidia/ptx.cl"
#include "product/problem.cl"

#define ITEMS (32 * WARPS_DOWN * WARPS_ACROSS)
#define QUANTIZED (A_STORAGE == U8 || A_STORAGE == S8)
#define ELEMENT_BYTES (QUANTIZED ? 1 : 2)
#define STAGE_DEPTH (ROW_BYTES / ELEMENT_BYTES)
#define STAGE_BYTES ((TILE_ROWS + TILE_COLUMNS) * ROW_BYTES)
#define B_OFFSET (TILE_ROWS * ROW_BYTES)
#define ROW_CHUNKS (ROW_BYTES / 16)
#define ROWS_AT_ONCE (ITEMS / ROW_CHUNKS)
#define A_COPIES (TILE_ROWS / ROWS_AT_ONCE)
#define B_COPIES (TILE_COLUMNS / ROWS_AT_ONCE)
// Where b runs along its columns, it is kept in blocks of [STAGE_DEPTH][64 columns].
#define BLOCK_BYTES (STAGE_DEPTH * 128)

INLINE uint place_in_blocks(uint step, uint chunk) {
  return B_OFFSET + chunk / 8 * BLOCK_BYTES + swizzled(step, chunk % 8, 128);
}

// For 16-bit elements that are aligned only to their size.
INLINE uint4 gather_chunk(Source from, int count) {
  uint words[4] = {0};
  UNROLL for (int i = 0; i < 8; ++i) {
    uint element = 0;
    if (i < count) element = ((global const ushort*)from)[i];
    words[i / 2] |= element << (i % 2 * 16);
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

// Here `aligned` counts the elements in an aligned run.
// If a chunk is `present`, `count` elements exist from `from` on. What is absent counts as a real
// zero.
INLINE void copy_chunk(uint to, Source from, bool present, int count, const Operand* operand) {
  if (QUANTIZED) {
    copy_async_or_fill(to, from, present, (operand->zero_point & 0xff) * 0x01010101u);
  } else if (operand->aligned == 8 || operand->layout == PATCHES) {
    copy_async(to, from, present);
  } else if (operand->aligned > 1) {
    copy_async_in_runs(to, from, present ? 2 * count : 0, 2 * operand->aligned);
  } else {
    store_shared_chunk(to, gather_chunk(from, present ? count : 0));
  }
}

// Where a work-item copies from next. Its chunks lie a fixed number of rows apart.
typedef struct {
  Source a;
  Source b;
  int depth;
  Place corners[A_COPIES];
} Cursor;

#define COLUMN_CHUNKS (TILE_COLUMNS / 8)
#define STEPS_AT_ONCE (ITEMS / COLUMN_CHUNKS)

INLINE void begin_copies(const Problem* problem, Tile tile, Source a, Source b, Cursor* cursor) {
  const uint item = get_local_id(0);
  const int row = item / ROW_CHUNKS;
  const int step = tile.depth_begin + item % ROW_CHUNKS * (16 / ELEMENT_BYTES);
  const long a_index = A_LAYOUT == PATCHES ? 0 : (tile.row + row) * problem->a.image_stride + step;
  const long b_index = B_LAYOUT == ALONG_ROWS
                           ? (tile.depth_begin + item / COLUMN_CHUNKS) * problem->b.channel_stride +
                                 tile.column + item % COLUMN_CHUNKS * 8
                           : (tile.column + row) * problem->b.image_stride + step;
  cursor->a = a + ELEMENT_BYTES * (tile.a_start + a_index);
  cursor->b = b + ELEMENT_BYTES * (tile.b_start + b_index);
  cursor->depth = tile.depth_begin;
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    cursor->corners[i] =
        patch_corner(problem, min(tile.row + row + i * ROWS_AT_ONCE, problem->rows - 1));
  }
}

// Starts this work-item's copies for the next stage, as one group.
INLINE void fill_stage(const Problem* problem, Tile tile, Cursor* cursor, uint stage) {
  const uint item = get_local_id(0);
  const int row = item / ROW_CHUNKS;
  const int step = cursor->depth + item % ROW_CHUNKS * (16 / ELEMENT_BYTES);
  const bool within = step < tile.depth_end;
  const uint first = stage + swizzled(row, item % ROW_CHUNKS, ROW_BYTES);
  const Place tap = patch_tap(problem, step);
  UNROLL for (int i = 0; i < A_COPIES; ++i) {
    const long index = A_LAYOUT == PATCHES ? cursor->corners[i].offset + tap.offset
                                           : i * ROWS_AT_ONCE * problem->a.image_stride;
    const bool present = A_LAYOUT == PATCHES ? in_image(problem, cursor->corners[i], tap)
                                             : i * ROWS_AT_ONCE < problem->rows - tile.row - row;
    copy_chunk(first + i * ITEMS * 16, cursor->a + ELEMENT_BYTES * index, within & present,
               tile.depth_end - step, &problem->a);
  }
  UNROLL for (int i = 0; i < B_COPIES; ++i) {
    if (B_LAYOUT == ALONG_ROWS) {
      const int b_step = item / COLUMN_CHUNKS + i * STEPS_AT_ONCE;
      const int column = tile.column + item % COLUMN_CHUNKS * 8;
      copy_chunk(stage + place_in_blocks(b_step, item % COLUMN_CHUNKS),
                 cursor->b + ELEMENT_BYTES * i * STEPS_AT_ONCE * problem->b.channel_stride,
                 (cursor->depth + b_step < tile.depth_end) & (column < problem->columns),
                 problem->columns - column, &problem->b);
    } else {
      copy_chunk(first + B_OFFSET + i * ITEMS * 16,
                 cursor->b + ELEMENT_BYTES * i * ROWS_AT_ONCE * problem->b.image_stride,
                 within & (i * ROWS_AT_ONCE < problem->columns - tile.column - row),
                 tile.depth_end - step, &problem->b);
    }
  }
  commit_copies();
  if (A_LAYOUT != PATCHES) cursor->a += ROW_BYTES;
  cursor->b += ROW_BYTES * (B_LAYOUT == ALONG_ROWS ? problem->b.channel_stride : 1);
  cursor->depth += STAGE_DEPTH;
}

// The tensor cores multiply stored values. With A and B the sums of a row of each operand,
// sum (a - za)(b - zb) = sum ab - zb A - za (B - depth zb). Each work-item sums a few stage rows.
#define SUMMED_ROWS ((TILE_ROWS + TILE_COLUMNS + ITEMS - 1) / ITEMS)

INLINE int add_row(int sum, uint stage, uint row, int storage) {
  UNROLL for (int chunk = 0; chunk < ROW_CHUNKS; ++chunk) {
    const uint4 bytes = load_shared(stage + swizzled(row, chunk, ROW_BYTES));
    sum = add_bytes(add_bytes(sum, bytes.x, storage), bytes.y, storage);
    sum = add_bytes(add_bytes(sum, bytes.z, storage), bytes.w, storage);
  }
  return sum;
}

INLINE void sum_stage_rows(const Problem* problem, uint stage, int* sums) {
  UNROLL for (int i = 0; i < SUMMED_ROWS; ++i) {
    const uint row = get_local_id(0) + i * ITEMS;
    if (row < TILE_ROWS) {
      if (problem->b.zero_point != 0) sums[i] = add_row(sums[i], stage, row, A_STORAGE);
    } else if (row < TILE_ROWS + TILE_COLUMNS && problem->a.zero_point != 0) {
      sums[i] = add_row(sums[i], stage, row, B_STORAGE);
    }
  }
}

// Leaves in shared memory what to take off each row, and then each column, modulo 2^32.
INLINE void share_corrections(const Problem* problem, const int* sums, int depth, uint shared) {
  const uint a_zero = problem->a.zero_point;
  const uint b_zero = problem->b.zero_point;
  UNROLL for (int i = 0; i < SUMMED_ROWS; ++i) {
    const uint row = get_local_id(0) + i * ITEMS;
    store_shared(shared + 4 * row,
                 row < TILE_ROWS ? b_zero * sums[i] : a_zero * (sums[i] - depth * b_zero));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
