// The CPU form of transpose.cl. A tile is first copied, row by row: where it lies its rows are
// often a power of two apart, and would drive each other out of the cache.
#include "common/columns.cl"
#include "common/walk.cl"

// How far ahead a tensor that is not in the cache is asked for. Each row is on another page, so
// nothing arrives by itself.
#define ROWS_AHEAD 8

#if BYTES == 4
#define BLOCK_COLUMNS COLUMNS_AT_ONCE

INLINE void turn_block(const ELEMENT* from, Packed* columns) {
  load_columns((const float*)from, TILE, (float16*)columns);
}
#else
#define BLOCK_COLUMNS LANES

// Each round moves one bit of the column's number into the row's.
INLINE void turn_block(const ELEMENT* from, Packed* lines) {
  FOR_LANES(row) lines[row] = ((const UNALIGNED(Packed)*)(from + row * TILE))->all;
  UNROLL for (int round = 1; round < LANES; round *= 2) {
    Packed mixed[LANES];
    UNROLL for (int pair = 0; pair < LANES / 2; ++pair) {
      mixed[pair] = (Packed)(lines[2 * pair].even, lines[2 * pair + 1].even);
      mixed[pair + LANES / 2] = (Packed)(lines[2 * pair].odd, lines[2 * pair + 1].odd);
    }
    FOR_LANES(row) lines[row] = mixed[row];
  }
}
#endif

// Where the output's rows are shorter than a vector, which is only for words. A block's other rows
// are whatever the tile holds.
INLINE void interleave(const ELEMENT* tile, Target to, Index y_stride, int rows, int columns) {
  for (int next_column = 0; next_column < columns; next_column += BLOCK_COLUMNS) {
    const int column = min(next_column, columns - BLOCK_COLUMNS);
    Packed turned[BLOCK_COLUMNS];
    turn_block(tile + column, turned);
    UNROLL for (int i = 0; i < BLOCK_COLUMNS; ++i) {
      store_first_words(unpack(turned[i], BYTES), to + (column + i) * y_stride * BYTES, rows);
    }
  }
}

// Unless it `is_short`, an axis is at least a vector long, so a last vector can step back to fit.
INLINE void transpose_tile(Source from, Index x_stride, Target to, Index y_stride, int rows,
                           int columns, bool is_short) {
  const int rows_back = is_short ? 0 : max(LANES - rows, 0);
  const int columns_back = max(LANES - columns, 0);
  from -= (rows_back * x_stride + columns_back) * BYTES;
  to -= (columns_back * y_stride + rows_back) * BYTES;
  rows += rows_back;
  columns += columns_back;

  ELEMENT tile[TILE][TILE] __attribute__((aligned(LINE_BYTES)));
  for (int row = 0; row < rows; ++row) {
    UNROLL for (int next_column = 0; next_column < TILE; next_column += LANES) {
      const int column = min(next_column, columns - LANES);
      const Source line = from + (row * x_stride + column) * BYTES;
      if (STREAMS) fetch_ahead(line, ROWS_AHEAD * x_stride * BYTES);
      ((UNALIGNED(Packed)*)(tile[row] + column))->all = READ_AS(ELEMENT, LANES, line, false);
    }
  }
  if (BYTES == 4 && is_short) {
    interleave(tile[0], to, y_stride, rows, columns);
    return;
  }
  for (int next_column = 0; next_column < columns; next_column += BLOCK_COLUMNS) {
    for (int next_row = 0; next_row < rows; next_row += LANES) {
      const int row = min(next_row, rows - LANES);
      const int column = min(next_column, columns - BLOCK_COLUMNS);
      Packed turned[BLOCK_COLUMNS];
      turn_block(tile[row] + column, turned);
      UNROLL for (int i = 0; i < BLOCK_COLUMNS; ++i) {
        const Target line = to + ((column + i) * y_stride + row) * BYTES;
        if (STREAMS) fetch_ahead(line, ROWS_AHEAD * y_stride * BYTES);
        WRITE_AS(ELEMENT, LANES, turned[i], line, false);
      }
    }
  }
}
