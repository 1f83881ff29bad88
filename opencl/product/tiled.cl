// The portable product for GPUs. A work-group computes TILE_ROWS x TILE_COLUMNS outputs, and each
// of its work-items ITEM_ROWS x ITEM_COLUMNS of them in registers. Slices of TILE_DEPTH pass
// through two buffers in local memory: the next is fetched while this one is multiplied.

#define LANES 4
#include "common/places.cl"
#include "product/problem.cl"

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define ITEMS (ITEMS_DOWN * ITEMS_ACROSS)
// A slice lies as [depth][side], in quads. The padding spreads transposing stores over the banks.
#define PITCH(side) ((side) / 4 + 1)
// How many quads of a slice one work-item fetches.
#define FETCHES(side) (((side) * TILE_DEPTH / 4 + ITEMS - 1) / ITEMS)

#if QUANTIZED
typedef int Value;
typedef int4 Quad;
#else
typedef float Value;
typedef float4 Quad;
#endif

INLINE Quad load_quad(Operand operand, Source data, long index, int count, bool aligned) {
#if QUANTIZED
  const int4 stored = load_ints(data, index, count, operand.storage, aligned);
  return aligned ? stored - operand.zero_point
                 : (stored - operand.zero_point) & ((int4)(0, 1, 2, 3) < count);
#else
  return load_floats(data, index, count, operand.storage, aligned);
#endif
}

// The first element of a work-item's quad, as (row, depth) in the slice.
INLINE int2 quad_in_slice(Operand operand, int side, int fetch) {
  const uint quad = (uint)get_local_id(0) + fetch * ITEMS;
  if (operand.layout == ALONG_ROWS) return (int2)(quad % (side / 4) * 4, quad / (side / 4));
  return (int2)(quad / (TILE_DEPTH / 4), quad % (TILE_DEPTH / 4) * 4);
}

INLINE bool has_quad(int side, int fetch) {
  const int quads = side * TILE_DEPTH / 4;
  return (fetch + 1) * ITEMS <= quads || (int)get_local_id(0) + fetch * ITEMS < quads;
}

// Finds each quad's place at depth 0. Rows past the edge repeat the last, whose sums are dropped.
INLINE void locate(const Problem* problem, Operand operand, long start, int side, int first_row,
                   int rows, Place* places) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    const int2 quad = quad_in_slice(operand, side, i);
    const int row =
        min(first_row + quad.x, operand.layout == ALONG_ROWS ? (rows - 1) & ~3 : rows - 1);
    if (operand.layout == PATCHES) {
      places[i] = patch_corner(problem, row);
      places[i].offset += start;
    } else {
      const Place place = {start + row * operand.image_stride + quad.y * operand.channel_stride,
                           rows - row, 0};  // y counts the rows that are left
      places[i] = place;
    }
  }
}

INLINE Quad fetch_patch(const Problem* problem, Source data, Place corner, int step, int end) {
  if (problem->a.aligned) {
    const Place tap = patch_tap(problem, step);
    if (step >= end || !in_image(problem, corner, tap)) return 0;
    return load_quad(problem->a, data, corner.offset + tap.offset, 4, true);
  }
  Value values[4] = {0};
  UNROLL for (int i = 0; i < 4; ++i) {
    const Place tap = patch_tap(problem, step + i);
    if (step + i < end && in_image(problem, corner, tap)) {
      values[i] = load_quad(problem->a, data, corner.offset + tap.offset, 1, false).x;
    }
  }
  return vload4(0, values);
}

INLINE void fetch(const Problem* problem, Operand operand, Source data, int side,
                  const Place* places, int depth, int end, Quad* quads) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    const int step = depth + quad_in_slice(operand, side, i).y;
    quads[i] = 0;
    if (!has_quad(side, i)) continue;
    if (operand.layout == PATCHES) {
      quads[i] = fetch_patch(problem, data, places[i], step, end);
    } else if (step < end) {
      const bool along_rows = operand.layout == ALONG_ROWS;
      const long index = places[i].offset + (along_rows ? depth * operand.channel_stride : depth);
      quads[i] =
          load_quad(operand, data, index, along_rows ? places[i].y : end - step, operand.aligned);
    }
  }
}

INLINE void stash(Operand operand, int side, const Quad* quads, local Quad* slice) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    if (!has_quad(side, i)) continue;
    const int2 quad = quad_in_slice(operand, side, i);
    if (operand.layout == ALONG_ROWS) {
      slice[quad.y * PITCH(side) + quad.x / 4] = quads[i];
    } else {
      local Value* to = (local Value*)(slice + quad.y * PITCH(side)) + quad.x;
      to[0] = quads[i].x;
      to[4 * PITCH(side)] = quads[i].y;
      to[8 * PITCH(side)] = quads[i].z;
      to[12 * PITCH(side)] = quads[i].w;
    }
  }
}

// A work-item's rows and columns come in quads, spread over the tile.
INLINE void multiply(local const Quad* a, local const Quad* b,
                     Quad sums[ITEM_ROWS][ITEM_COLUMNS / 4]) {
  UNROLL for (int step = 0; step < TILE_DEPTH; ++step) {
    Quad columns[ITEM_COLUMNS / 4];
    UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) {
      columns[j] = b[step * PITCH(TILE_COLUMNS) + j * ITEMS_ACROSS];
    }
    UNROLL for (int i = 0; i < ITEM_ROWS / 4; ++i) {
      const Quad rows = a[step * PITCH(TILE_ROWS) + i * ITEMS_DOWN];
      UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) {
        sums[4 * i][j] += rows.x * columns[j];
        sums[4 * i + 1][j] += rows.y * columns[j];
        sums[4 * i + 2][j] += rows.z * columns[j];
        sums[4 * i + 3][j] += rows.w * columns[j];
      }
    }
  }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product_tiled(PRODUCT_PARAMETERS) {
  local Quad a_slices[2][TILE_DEPTH * PITCH(TILE_ROWS)];
  local Quad b_slices[2][TILE_DEPTH * PITCH(TILE_COLUMNS)];
  const Problem p = specialized(problem);
  const Tile tile = tile_of(&p, pairs, TILE_ROWS, TILE_COLUMNS);

  const int down = place_down(ITEMS_DOWN, ITEMS_ACROSS);
  const int across = place_across(ITEMS_DOWN, ITEMS_ACROSS);

  Place a_places[FETCHES(TILE_ROWS)];
  Place b_places[FETCHES(TILE_COLUMNS)];
  Quad a_quads[FETCHES(TILE_ROWS)];
  Quad b_quads[FETCHES(TILE_COLUMNS)];
  locate(&p, p.a, tile.a_start, TILE_ROWS, tile.row, p.rows, a_places);
  locate(&p, p.b, tile.b_start, TILE_COLUMNS, tile.column, p.columns, b_places);
  fetch(&p, p.a, DATA(a), TILE_ROWS, a_places, tile.depth_begin, tile.depth_end, a_quads);
  fetch(&p, p.b, DATA(b), TILE_COLUMNS, b_places, tile.depth_begin, tile.depth_end, b_quads);

  Quad sums[ITEM_ROWS][ITEM_COLUMNS / 4];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) sums[i][j] = 0;
  }
  int turn = 0;
  for (int depth = tile.depth_begin; depth < tile.depth_end; depth += TILE_DEPTH, turn ^= 1) {
    stash(p.a, TILE_ROWS, a_quads, a_slices[turn]);
    stash(p.b, TILE_COLUMNS, b_quads, b_slices[turn]);
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch(&p, p.a, DATA(a), TILE_ROWS, a_places, depth + TILE_DEPTH, tile.depth_end, a_quads);
    fetch(&p, p.b, DATA(b), TILE_COLUMNS, b_places, depth + TILE_DEPTH, tile.depth_end, b_quads);
    multiply(a_slices[turn] + down, b_slices[turn] + across, sums);
  }

  UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) {
    const int column = tile.column + 4 * (across + j * ITEMS_ACROSS);
    if (column >= p.columns) continue;
    const Channels channels = channels_at(&p, DATA(bias), multipliers, tile.batch, column);
    UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
      const int row = tile.row + 4 * (down + i / 4 * ITEMS_DOWN) + i % 4;
      if (row >= p.rows) continue;
      deliver(&p, as_int4(sums[i][j]), channels, DATA(y), partials, delivery_row(&p, tile, row),
              column);
    }
  }
}
