// Copies by tiles where the input is contiguous along one axis and the output along another.
// A tile's rows lie along the input's contiguous axis. Operands 2 and 3 are its row and column.
#include "common/walk.cl"

#if !GPU
#include "movement/cpu_transpose.cl"
#endif

KERNEL void transpose(global const Axis* restrict axes, int rank, long all_rows, long all_columns,
                      long x_stride, long y_stride, INPUT(x), OUTPUT(y)) {
  const Piece origin = {{0, 0, 0, 0}};
  const Piece at = move_to_cell(origin, get_group_id(0), axes, rank);
  const Source from = DATA(x) + (long)at.index[1] * BYTES;
  const Target to = DATA(y) + (long)at.index[0] * BYTES;
  const int rows = min((Index)all_rows - at.index[2], (Index)TILE);
  const int columns = min((Index)all_columns - at.index[3], (Index)TILE);
#if GPU
  local uint tile[TILE][TILE + 1];  // the spare column spreads a column over the memory banks
  uint held[TILE * TILE / GROUP];
  const int along = get_local_id(0) % TILE;
  const int first = get_local_id(0) / TILE;
  // All the loads come first, so that they are in flight together.
  UNROLL for (int step = 0; step < TILE * TILE / GROUP; ++step) {
    const int row = first + step * (GROUP / TILE);
    const bool inside = row < rows && along < columns;
    held[step] = inside ? load_word(from, row * (Index)x_stride + along, BYTES) : 0;
  }
  UNROLL for (int step = 0; step < TILE * TILE / GROUP; ++step) {
    tile[first + step * (GROUP / TILE)][along] = held[step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int step = 0; step < TILE * TILE / GROUP; ++step) {
    const int column = first + step * (GROUP / TILE);
    if (column < columns && along < rows) {
      store_word(tile[along][column], to, column * (Index)y_stride + along, BYTES);
    }
  }
#else
  transpose_tile(from, x_stride, to, y_stride, rows, columns, all_rows < LANES);
#endif
}
