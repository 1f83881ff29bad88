// What both kernels of thin products share. See problem.h.
#include "mixed/splits.cl"
#if NVIDIA >= 80
#include "nvidia/streaming.cl"
#endif

#define VECTOR_BYTES 16

typedef struct {
  int storage;
  int lines;
  uint line_bytes, step_bytes;
} ThinOperand;

typedef struct {
  ThinOperand few, many;
  Divisor tiles_down, tiles_across;
  int team_bits;
  int is_swapped;
} Thin;

#define THIN_PARAMETERS MIXED_PARAMETERS, Thin thin, global float *partials, global uint *counters

// What a work-group multiplies: up to ROWS lines of `few` by `columns` of `many`.
typedef struct {
  Source few, many;  // at the tile's first line
  int batch;
  int row, rows;
  int column, columns;
  int split, begin, end;
  ulong policy;
} Tile;

// The grid lies as [split, batch, columns, rows].
INLINE Tile tile_of(const Mixed* problem, const Thin* thin, const Tensors* tensors, int width) {
  int rest = get_group_id(0);
  Tile tile;
  tile.row = take_digit(&rest, thin->tiles_down) * ROWS;
  tile.column = take_digit(&rest, thin->tiles_across) * width;
  tile.batch = rest;
  const long2 starts = starts_of(problem, tensors->routes, tile.batch);
  if (thin->is_swapped) {
    tile.few = tensors->w + starts.y * bytes_of(FEW_STORAGE);
    tile.many = tensors->x + starts.x * bytes_of(MANY_STORAGE);
  } else {
    tile.few = tensors->x + starts.x * bytes_of(FEW_STORAGE);
    tile.many = tensors->w + starts.y * bytes_of(MANY_STORAGE);
  }
  tile.rows = min(thin->few.lines - tile.row, ROWS);
  tile.columns = min(thin->many.lines - tile.column, width);
  tile.few += (ulong)tile.row * thin->few.line_bytes;
  tile.many += (ulong)tile.column * thin->many.line_bytes;
  tile.split = get_group_id(1);
  tile.begin = tile.split * problem->split_depth;
  tile.end = tile.begin + min(problem->split_depth, problem->depth - tile.begin);
  if (!thin->is_swapped && get_local_id(0) < width) {
    prefetch_bias(problem, tensors->bias, tile.column + get_local_id(0));
  }
#if NVIDIA >= 80
  tile.policy = streaming_policy(/*evicted_first=*/false);
#endif
  return tile;
}

// Up to `most` elements that lie `stride` bytes apart, side by side in a vector. The rest is 0.
INLINE uint4 gather_vector(Source from, uint stride, int count, int most, int bytes) {
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (uint i = 0; i < most; ++i) {
    const uint element = (int)i < count ? load_word(from + (ulong)i * stride, 0, bytes) : 0;
    words[i * bytes / 4] |= element << (i * bytes % 4 * 8);
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

// A vector of `many` from this place of the tile on, along the axis on which it lies in memory.
// Columns past the edge hold anything, and their sums are dropped. Steps past the end are 0; a
// caller that knows that the first `is_inside` saves the test.
INLINE uint4 load_many(const Thin* thin, const Tile* tile, int column, uint step, bool is_inside) {
  const int bytes = bytes_of(MANY_STORAGE);
  const int length = VECTOR_BYTES / bytes;
  int count = tile->end - step;
  Source from = tile->many + (ulong)step * bytes +
                (ulong)(uint)min(column, tile->columns - 1) * thin->many.line_bytes;
  if (ALONG_COLUMNS) {
    const uint first = MANY_IS_ALIGNED ? min(column, tile->columns - length) : column;
    from = tile->many + first * bytes + (ulong)step * thin->many.step_bytes;
    if (!MANY_IS_ALIGNED && count > 0) count = tile->columns - column;
  }
  if (!MANY_IS_ALIGNED) return gather_vector(from, bytes, count, length, bytes);
#if NVIDIA >= 80
  if (is_inside) return stream_four_words(from, tile->policy);
  return stream_four_words_if(count > 0, from, tile->policy);
#else
  return is_inside || count > 0 ? *(global const uint4*)from : (uint4)0;
#endif
}

// Likewise of `few`, always along the depth: `steps` elements, which take 8 or 16 bytes.
INLINE uint4 load_few(const Thin* thin, const Tile* tile, int row, uint step, int steps,
                      bool is_inside) {
  const int bytes = bytes_of(FEW_STORAGE);
  const uint stride = FEW_IS_ALIGNED ? bytes : thin->few.step_bytes;
  const int count = tile->end - step;
  const Source from = tile->few + (ulong)step * stride +
                      (ulong)(uint)min(row, tile->rows - 1) * thin->few.line_bytes;
  if (!FEW_IS_ALIGNED) return gather_vector(from, stride, count, steps, bytes);
  if (!is_inside && count <= 0) return 0;
  if (steps * bytes == VECTOR_BYTES) return *(global const uint4*)from;
  const uint2 words = *(global const uint2*)from;
  return (uint4)(words.x, words.y, 0, 0);
}

// The row of y, over all batches, and the column that a place of the tile stands for.
INLINE long2 output_at(const Mixed* problem, const Thin* thin, const Tile* tile, int row,
                       int column) {
  const long2 place = (long2)(tile->row + row, tile->column + column);
  const long first_row = (long)tile->batch * problem->rows;
  if (thin->is_swapped) return (long2)(first_row + place.y, place.x);
  return (long2)(first_row + place.x, place.y);
}

INLINE void join_tile(const Mixed* problem, const Thin* thin, const Tensors* tensors,
                      const Tile* tile, uint width, global const float* partials) {
  enum { AT_ONCE = 4 };
  const uint width_bits = 31 - clz(width);
  const uint count = tile->rows * width;
#pragma unroll 1
  for (uint first = get_local_id(0); first < count; first += AT_ONCE * GROUP) {
    long outputs[AT_ONCE];
    UNROLL for (int j = 0; j < AT_ONCE; ++j) {
      const uint i = first + j * GROUP < count ? first + j * GROUP : first;
      const int column = min((int)(i & (width - 1)), tile->columns - 1);
      const long2 at = output_at(problem, thin, tile, i >> width_bits, column);
      outputs[j] = at.x * problem->columns + at.y;
    }
    float sums[AT_ONCE];
    join_sums(problem, partials, outputs, AT_ONCE, sums);
#pragma unroll 1
    for (uint i = first; i < min(count, first + AT_ONCE * GROUP); i += GROUP) {
      const int column = i & (width - 1);
      const long2 at = output_at(problem, thin, tile, i >> width_bits, column);
      if (column < tile->columns) finish(problem, tensors->bias, tensors->y, at.x, at.y, sums[0]);
      UNROLL for (int j = 1; j < AT_ONCE; ++j) sums[j - 1] = sums[j];
    }
  }
}
