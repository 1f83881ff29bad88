// The product for CPUs: no local memory and no barriers. The second operand is packed into panels
// of 16 float columns. A work-item computes a block of the output: for each slice of the depth it
// packs its rows of the first operand, and multiplies them by one panel after another in registers.

#define LANES 16
#include "product/problem.cl"

#define MAX_BLOCK_ROWS 96
#define MAX_BLOCK_PANELS 16
// A panel's slice fits the first-level cache, and 256 products of 8-bit values sum exactly in f32.
#define SLICE 256

// Without PREPACKED there is no room for the panels, and a work-item packs each slice as it goes.
#if PREPACKED
#define PANEL_SPACE global
#else
#define PANEL_SPACE private
#endif

// Stored values less the zero point.
INLINE float16 load_centred(Operand operand, Source data, long index, int count) {
  return load_floats(data, index, count, operand.storage, false) - (float)operand.zero_point;
}

INLINE void put(float16 values, float* to) { ((UNALIGNED(float16)*)to)->all = values; }

// May write up to 15 floats past the run's end.
static void pack_run(const Operand* operand, Source data, long index, int count, float* to) {
  for (int i = 0; i < count; i += 16) {
    put(load_centred(*operand, data, index + i, count - i), to + i);
  }
}

static void pack_patch(const Problem* problem, Source data, long start, int row, int depth,
                       int count, float* to) {
  const Place corner = patch_corner(problem, row);
  const int channels = problem->patches.channels.value;
  const int width = problem->patches.window_width.value;
  // A whole line of the window is one run if its pixels are adjacent and none is padding.
  const bool lines = problem->patches.dilation_x == 1 && problem->a.x_stride == channels &&
                     corner.x >= 0 && corner.x + width <= problem->a.width;
  const int whole = lines ? width * channels : channels;
  for (int done = 0, run = whole - depth % whole; done < count; done += run, run = whole) {
    run = min(run, count - done);
    const Place tap = patch_tap(problem, depth + done);
    if (in_image(problem, corner, tap)) {
      pack_run(&problem->a, data, start + corner.offset + tap.offset, run, to + done);
    } else {
      for (int i = 0; i < run; i += 16) put(0.0f, to + done + i);
    }
  }
}

// Rows have room for pack_run's overhang, which also keeps them in different cache sets.
typedef float Row[SLICE + 16];

static void pack_rows(const Problem* problem, Source data, long start, int first_row, int rows,
                      int depth, int count, Row* to) {
  const Operand* a = &problem->a;
  if (a->layout == ALONG_ROWS) {
    float column[MAX_BLOCK_ROWS];
    for (int step = 0; step < count; ++step) {
      pack_run(a, data, start + (depth + step) * a->channel_stride + first_row, rows, column);
      for (int i = 0; i < rows; ++i) to[i][step] = column[i];
    }
    return;
  }
  for (int i = 0; i < rows; ++i) {
    if (a->layout == PATCHES) {
      pack_patch(problem, data, start, first_row + i, depth, count, to[i]);
    } else {
      pack_run(a, data, start + (first_row + i) * a->image_stride + depth, count, to[i]);
    }
  }
}

// Packs `count` steps of a panel, from step `first` on. The matrix begins at element `start`.
static void pack_slice(const Operand* b, Source data, long start, int panel, int first, int count,
                       PANEL_SPACE float16* to) {
  const int columns = min(b->images - 16 * panel, 16);
  start += 16 * panel * b->image_stride + first * b->channel_stride;
  if (b->layout == ALONG_ROWS) {
    for (int step = 0; step < count; ++step) {
      to[step] = load_centred(*b, data, start + step * b->channel_stride, columns);
    }
    return;
  }
  Row column;
  for (int i = 0; i < 16; ++i) {
    if (i < columns) pack_run(b, data, start + i * b->image_stride, count, column);
    for (int step = 0; step < count; ++step) {
      ((PANEL_SPACE float*)(to + step))[i] = i < columns ? column[step] : 0.0f;
    }
  }
}

#if PREPACKED
// A work-item packs one slice of one panel. Panels lie as [matrix, panel, depth].
kernel void pack_panels(INPUT(from), global float16* to, Operand b, int depth) {
  const int panels = (b.images + 15) / 16;
  const int slices = (depth + SLICE - 1) / SLICE;
  const int panel = get_global_id(0) % panels;
  const int first = get_global_id(0) / panels % slices * SLICE;
  const long matrix = get_global_id(0) / panels / slices;
  pack_slice(&b, DATA(from), b.start + matrix * b.matrix_stride, panel, first,
             min(depth - first, SLICE), to + (matrix * panels + panel) * depth + first);
}
#endif

// Adds REGISTER_ROWS rows times a panel's slice to `totals`, the bits of floats or of integers.
INLINE void multiply(const Row* rows, PANEL_SPACE const float16* panel, int count, bool integers,
                     int16* totals) {
  float16 sums[REGISTER_ROWS];
#pragma unroll
  for (int i = 0; i < REGISTER_ROWS; ++i) sums[i] = 0.0f;
#pragma unroll 4
  for (int step = 0; step < count; ++step) {
    const float16 columns = panel[step];
#pragma unroll
    for (int i = 0; i < REGISTER_ROWS; ++i) sums[i] += rows[i][step] * columns;
  }
#pragma unroll
  for (int i = 0; i < REGISTER_ROWS; ++i) {
    totals[i] =
        integers ? totals[i] + convert_int16(sums[i]) : as_int16(as_float16(totals[i]) + sums[i]);
  }
}

// With PREPACKED, `b` holds the panels, and problem.b counts in their vectors.
kernel void product_panels(PRODUCT_PARAMETERS, int block_rows, int block_panels) {
  Row rows[MAX_BLOCK_ROWS] __attribute__((aligned(64)));
  int16 totals[MAX_BLOCK_PANELS][MAX_BLOCK_ROWS + 1];
  const Tile tile = tile_of(&problem, pairs, block_rows, 16 * block_panels);
  const int row_count = min(problem.rows - tile.row, block_rows);
  const int padded_rows = (row_count + REGISTER_ROWS - 1) / REGISTER_ROWS * REGISTER_ROWS;
  const int panel_count = min((problem.columns - tile.column + 15) / 16, block_panels);

  for (int i = 0; i < padded_rows; ++i) {
    for (int j = 0; j < panel_count; ++j) totals[j][i] = 0;
    if (i < row_count) continue;
    for (int step = 0; step < min(problem.depth, SLICE); ++step) rows[i][step] = 0.0f;
  }
  for (int depth = tile.depth_begin; depth < tile.depth_end; depth += SLICE) {
    const int count = min(tile.depth_end - depth, SLICE);
    pack_rows(&problem, DATA(a), tile.a_start, tile.row, row_count, depth, count, rows);
    for (int j = 0; j < panel_count; ++j) {
      const int panel = tile.column / 16 + j;
#if PREPACKED
      global const float16* slice =
          (global const float16*)DATA(b) + tile.b_start + (long)panel * problem.depth + depth;
#else
      float16 slice[SLICE];
      pack_slice(&problem.b, DATA(b), tile.b_start, panel, depth, count, slice);
#endif
      for (int i = 0; i < padded_rows; i += REGISTER_ROWS) {
        multiply(rows + i, slice, count, !is_float(problem.a.storage), totals[j] + i);
      }
    }
  }

  Channels channels[MAX_BLOCK_PANELS];
  for (int j = 0; j < panel_count; ++j) {
    channels[j] = channels_at(&problem, DATA(bias), multipliers, tile.batch, tile.column + 16 * j);
  }
  for (int i = 0; i < row_count; ++i) {
    const long row_offset = delivery_row(&problem, tile, tile.row + i);
    for (int j = 0; j < panel_count; ++j) {
      deliver(&problem, totals[j][i], channels[j], DATA(y), partials, row_offset,
              tile.column + 16 * j);
    }
  }
}
