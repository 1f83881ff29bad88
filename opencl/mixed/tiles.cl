// The form for many rows. A work-group computes SIDE x SIDE outputs. It decodes a slice of the
// depth of both operands to f32, once for the whole tile, and multiplies the slices in registers.
#include "common/places.cl"
#include "mixed/bands.cl"
#include "mixed/join.cl"

// Whole blocks of the formats whose bytes hold elements that lie 16 apart.
#define SLICE_DEPTH 32

#if GPU
#define SHARED local
#define BREADTH 4
#else
#define SHARED private
#define BREADTH 16
#endif
typedef JOIN(float, BREADTH) Vector;

// A work-item's rows come in fours and its columns in vectors, spread over the tile.
#define ITEMS_DOWN (SIDE / ITEM_ROWS)
#define ITEMS_ACROSS (GROUP / ITEMS_DOWN)
#define ITEM_VECTORS (SIDE / ITEMS_ACROSS / BREADTH)
// A slice lies as [depth][side]. The padding spreads its lines over banks and cache sets.
#define PITCH (SIDE / BREADTH + 1)

typedef struct {
  long2 starts;
  long first_row;  // of all batches; with experts, a place among the sorted slots
  int row, rows;   // within the batch
  int column, columns;
  int split, begin, end;
} Tile;

// The tiles that read the same weights are neighbours.
INLINE Tile tile_of(const Mixed* problem, Source routes, global const Band* bands) {
  const bool is_routed = problem->experts > 0;
  const uint down =
      is_routed ? problem->batches / SIDE + problem->experts : divide_up(problem->rows, SIDE);
  const uint across = divide_up(problem->columns, SIDE);
  const uint group = get_group_id(0);
  const uint layer = group / down / across;
  Tile tile;
  if (is_routed) {
    const Band band = bands[group % down];
    tile.starts = (long2)(0, band.expert * problem->w.matrix_stride);
    tile.first_row = band.first;
    tile.row = 0;
    tile.rows = band.count;
  } else {
    const int batch = layer / problem->splits;
    tile.starts = starts_of(problem, routes, batch);
    tile.row = group % down * SIDE;
    tile.first_row = (long)batch * problem->rows + tile.row;
    tile.rows = min(problem->rows - tile.row, SIDE);
  }
  tile.column = group / down % across * SIDE;
  tile.columns = min(problem->columns - tile.column, SIDE);
  tile.split = layer % problem->splits;
  tile.begin = tile.split * problem->split_depth;
  tile.end = tile.begin;
  if (tile.rows > 0) tile.end += min(problem->split_depth, problem->depth - tile.begin);
  return tile;
}

// A run's place in a slice. It lies along the axis on which its elements are adjacent in memory.
typedef struct {
  int line, step;
  int count;  // of its elements that exist; not positive if there are none
} Spot;

INLINE Spot spot_of(uint run, bool along_rows, int lines, int steps) {
  Spot spot;
  if (along_rows) {
    spot.line = run % (SIDE / LANES) * LANES;
    spot.step = run / (SIDE / LANES);
    spot.count = spot.step < steps ? lines - spot.line : 0;
  } else {
    spot.line = run % SIDE;
    spot.step = run / SIDE * LANES;
    spot.count = spot.line < lines ? steps - spot.step : 0;
  }
  return spot;
}

// A CPU multiplies only the vectors that hold something.
INLINE bool is_needed(Spot spot, int lines) { return GPU || (spot.line & -BREADTH) < lines; }

INLINE void stash(Floats values, Spot spot, bool along_rows, SHARED Vector* slice) {
  SHARED float* to = (SHARED float*)(slice + spot.step * PITCH) + spot.line;
  const int stride = along_rows ? 1 : PITCH * BREADTH;
  const Lanes lanes = {AS(uint, values)};
  FOR_LANES(lane) to[lane * stride] = lanes.real[lane];
}

#define FOR_EACH_RUN(run)                                                               \
  _Pragma("unroll 1") for (int run = get_local_id(0); run < SIDE * SLICE_DEPTH / LANES; \
                           run += GROUP)

INLINE void decode_x(const Mixed* problem, Source x, global const int* sorted, const Tile* tile,
                     int step, SHARED Vector* slice) {
  FOR_EACH_RUN(run) {
    const Spot spot = spot_of(run, problem->x.along_rows, tile->rows, tile->end - step);
    if (!is_needed(spot, tile->rows)) continue;
    Floats values = 0.0f;
    if (spot.count > 0) {
      int row = tile->row + spot.line;
      if (problem->experts > 0) row = sorted[tile->first_row + spot.line] / problem->slots_per_row;
      const long index = index_in(problem->x, tile->starts.x, row, step + spot.step);
      values = load_run(x, index, 1, spot.count, problem->x.storage);
    }
    stash(values, spot, problem->x.along_rows, slice);
  }
}

INLINE void decode_w(const Mixed* problem, const Tensors* tensors, const Tile* tile, int step,
                     SHARED Vector* slice) {
  FOR_EACH_RUN(run) {
    const Spot spot = spot_of(run, problem->w.along_rows, tile->columns, tile->end - step);
    if (!is_needed(spot, tile->columns)) continue;
    Floats values = 0.0f;
    if (spot.count > 0) {
      values = load_weights(problem, tensors, tile->starts.y, tile->column + spot.line,
                            step + spot.step, 1, spot.count);
    }
    stash(values, spot, problem->w.along_rows, slice);
  }
}

#if GPU
#define UNROLL_ON_GPU UNROLL

INLINE void multiply(const Tile* tile, local const Vector* x, local const Vector* w,
                     Vector sums[ITEM_ROWS][ITEM_VECTORS]) {
#pragma unroll 4
  for (int step = 0; step < SLICE_DEPTH; ++step) {
    Vector columns[ITEM_VECTORS];
    UNROLL for (int j = 0; j < ITEM_VECTORS; ++j) columns[j] = w[step * PITCH + j * ITEMS_ACROSS];
    UNROLL for (int i = 0; i < ITEM_ROWS; i += 4) {
      const Vector rows = x[step * PITCH + i / 4 * ITEMS_DOWN];
      UNROLL for (int j = 0; j < ITEM_VECTORS; ++j) {
        sums[i][j] += rows.x * columns[j];
        sums[i + 1][j] += rows.y * columns[j];
        sums[i + 2][j] += rows.z * columns[j];
        sums[i + 3][j] += rows.w * columns[j];
      }
    }
  }
}
#else
#define UNROLL_ON_GPU _Pragma("unroll 1")

// Four rows of one vector at a time stay in registers.
INLINE void multiply(const Tile* tile, const Vector* x, const Vector* w,
                     Vector sums[ITEM_ROWS][ITEM_VECTORS]) {
  for (int j = 0; j * BREADTH < tile->columns; ++j) {
    for (int first = 0; first < tile->rows; first += 4) {
      Vector held[4];
      UNROLL for (int i = 0; i < 4; ++i) held[i] = sums[first + i][j];
#pragma unroll 4
      for (int step = 0; step < SLICE_DEPTH; ++step) {
        const float* rows = (const float*)(x + step * PITCH) + first;
        UNROLL for (int i = 0; i < 4; ++i) held[i] += rows[i] * w[step * PITCH + j];
      }
      UNROLL for (int i = 0; i < 4; ++i) sums[first + i][j] = held[i];
    }
  }
}
#endif

INLINE void deliver(const Mixed* problem, const Tensors* tensors, global const int* sorted,
                    global float* partials, const Tile* tile, int2 place, const float* sums) {
#pragma unroll 1
  for (int i = 0; i < ITEM_ROWS; ++i) {
    const int line = 4 * (place.x + i / 4 * ITEMS_DOWN) + i % 4;
    if (line >= tile->rows) break;
    long row = tile->first_row + line;
    if (problem->experts > 0) row = sorted[row];
#pragma unroll 1
    for (int j = 0; j < ITEM_VECTORS * BREADTH; ++j) {
      const int column =
          tile->column + BREADTH * (place.y + j / BREADTH * ITEMS_ACROSS) + j % BREADTH;
      if (column >= problem->columns) break;
      const float sum = sums[i * ITEM_VECTORS * BREADTH + j];
      deliver_sum(problem, tensors, partials, tile->split, row, column, sum);
    }
  }
}

KERNEL void mixed_tiles(MIXED_PARAMETERS, global const int* sorted, global const Band* bands,
                        global float* partials) {
  SHARED Vector x_slice[SLICE_DEPTH * PITCH];
  SHARED Vector w_slice[SLICE_DEPTH * PITCH];
  const Mixed problem = specialized(given);
  const Tensors tensors = MIXED_TENSORS;
  const Tile tile = tile_of(&problem, tensors.routes, bands);
  const int2 place =
      (int2)(place_down(ITEMS_DOWN, ITEMS_ACROSS), place_across(ITEMS_DOWN, ITEMS_ACROSS));

  Vector sums[ITEM_ROWS][ITEM_VECTORS];
  UNROLL_ON_GPU for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_VECTORS; ++j) sums[i][j] = 0.0f;
  }
  for (int step = tile.begin; step < tile.end; step += SLICE_DEPTH) {
    decode_x(&problem, tensors.x, sorted, &tile, step, x_slice);
    decode_w(&problem, &tensors, &tile, step, w_slice);
    await_group();
    multiply(&tile, x_slice + place.x, w_slice + place.y, sums);
    await_group();
  }

  // deliver loops over a copy, since a GPU keeps in registers only what constants index.
  Vector results[ITEM_ROWS][ITEM_VECTORS];
  UNROLL_ON_GPU for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_VECTORS; ++j) results[i][j] = sums[i][j];
  }
  deliver(&problem, &tensors, sorted, partials, &tile, place, (const float*)results);
}
