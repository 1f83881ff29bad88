// The product for CPUs: no local memory and no barriers. The second operand is packed into panels
// of 16 float columns. A work-item computes a block of the output, a slice of the depth at a time.
// It packs a band of a few rows of the first operand, which stays in the first-level cache, and
// multiplies it in registers by one panel after another, which stay in the second.

#define LANES 16
#include "product/panel_packing.cl"

#define MAX_BLOCK_ROWS 96
#define STEPS_AT_ONCE 4
#define PANEL_BYTES_AHEAD 2048
#define SHORT_BAND 4
#define SHORTEST_BAND 2

// The bits of floats or of integers, as the operands are.
typedef Ints Totals[MAX_BLOCK_PANELS];

// What becomes of a band's sums over one slice.
typedef struct {
  const Totals* earlier;  // what to add them to
  int earlier_apart;      // 0 for the one row that all rows start from
  Totals* totals;
  bool are_integers;
  bool are_final;  // they go straight to an f32 output, and not to `totals`
  Target y;
  long y_rows[REGISTER_ROWS];
  int rows;
  int columns;
  float low, high;
} Band;

INLINE void add_step(const Row* rows, int height, PANEL_SPACE const Floats* panel, int step,
                     Floats* sums) {
#if PREPACKED
  fetch_ahead((Source)(panel + step), PANEL_BYTES_AHEAD);
#endif
  const Floats columns = panel[step];
  FOR_ROWS(row, REGISTER_ROWS) {
    if (row < height) sums[row] += rows[row][step] * columns;
  }
}

INLINE void settle(const Band* band, int row, int panel, Floats sums) {
  const Ints earlier = band->earlier[row * band->earlier_apart][panel];
  if (band->are_integers) {
    band->totals[row][panel] = earlier + convert_int16(sums);
    return;
  }
  sums += as_float16(earlier);
  if (!band->are_final) {
    band->totals[row][panel] = as_int16(sums);
    return;
  }
  // Written so that a NaN passes through.
  sums = sums < band->low ? (Floats)band->low : sums;
  sums = sums > band->high ? (Floats)band->high : sums;
  const Format singles = {F32};
  store_reals(sums, band->y, band->y_rows[row] + LANES * panel, band->columns - LANES * panel,
              singles, false);
}

// `height` is a constant, and at least the band's rows. Each sum waits for its last addition, so
// the shortest bands sum their even and odd steps apart.
INLINE void multiply(const Band* band, const Row* rows, int height, PANEL_SPACE const Floats* panel,
                     int panel_number, int count) {
  const int odd_sums = height == SHORTEST_BAND ? SHORTEST_BAND : 0;
  Floats sums[REGISTER_ROWS];
  FOR_ROWS(row, REGISTER_ROWS) sums[row] = 0.0f;
  int step = 0;
  for (; step + STEPS_AT_ONCE <= count; step += STEPS_AT_ONCE) {
    FOR_ROWS(more, STEPS_AT_ONCE) {
      add_step(rows, height, panel, step + more, sums + more % 2 * odd_sums);
    }
  }
#pragma unroll 1
  for (; step < count; ++step) add_step(rows, height, panel, step, sums);
  FOR_ROWS(row, REGISTER_ROWS) {
    if (row >= height || row >= band->rows) continue;
    settle(band, row, panel_number, odd_sums == 0 ? sums[row] : sums[row] + sums[row + odd_sums]);
  }
}

INLINE int band_rows(int rows_left) {
  if (rows_left > REGISTER_ROWS && rows_left <= 2 * SHORT_BAND) return SHORT_BAND;
  return min(rows_left, REGISTER_ROWS);
}

INLINE int band_height(int rows) {
  if (rows <= SHORTEST_BAND) return SHORTEST_BAND;
  return rows <= SHORT_BAND ? SHORT_BAND : REGISTER_ROWS;
}

// Asks for a share of the lines of the band that starts at element `start`.
INLINE void fetch_band(const Operand* a, Source data, long start, int count, int share,
                       int shares) {
  const int bytes = bytes_of(a->storage);
  for (int at = share * LINE_BYTES; at < count * bytes; at += shares * LINE_BYTES) {
    FOR_ROWS(row, REGISTER_ROWS) fetch_ahead(data, (start + row * a->image_stride) * bytes + at);
  }
}

// A slice of the second operand.
typedef struct {
  PANEL_SPACE const Floats* values;
  int panels;
  int apart;
  int steps;
} Slice;

// Meanwhile it asks for the band of `a` at element `next_band`.
INLINE void multiply_band(const Band* band, Row* rows, Slice slice, const Operand* a, Source data,
                          long next_band) {
  const int height = band_height(band->rows);
  // Whatever lay in the spare rows might be subnormal, and slow.
  for (int spare = band->rows; spare < height; ++spare) {
    for (int step = 0; step < slice.steps; step += LANES) put(0.0f, rows[spare] + step);
  }
  for (int panel = 0; panel < slice.panels; ++panel) {
    if (a->layout == ALONG_DEPTH) fetch_band(a, data, next_band, slice.steps, panel, slice.panels);
    PANEL_SPACE const Floats* values = slice.values + panel * slice.apart;
    if (height == REGISTER_ROWS) {
      multiply(band, rows, REGISTER_ROWS, values, panel, slice.steps);
    } else if (height == SHORT_BAND) {
      multiply(band, rows, SHORT_BAND, values, panel, slice.steps);
    } else {
      multiply(band, rows, SHORTEST_BAND, values, panel, slice.steps);
    }
  }
}

// With PREPACKED, `b` holds the panels, and problem.b counts in their vectors. The phases of a
// transposed convolution may be the layers of one launch, and later ones may have fewer blocks.
kernel void product_panels(PRODUCT_PARAMETERS, int block_rows, int block_panels,
                           global const Problem* later_phases) {
  if (get_group_id(1) > 0) {
    problem = later_phases[get_group_id(1) - 1];
    const int down = (problem.rows + block_rows - 1) / block_rows;
    const int across = (problem.columns + LANES * block_panels - 1) / (LANES * block_panels);
    if (get_group_id(0) >= down * across * problem.batches) return;
  }
  Row packed_rows[MAX_BLOCK_ROWS + REGISTER_ROWS] __attribute__((aligned(LINE_BYTES)));
  Totals totals[MAX_BLOCK_ROWS];
  const Tile tile = tile_of(&problem, pairs, block_rows, LANES * block_panels);
  const int rows = min(problem.rows - tile.row, block_rows);
  const int panels = min((problem.columns - tile.column + LANES - 1) / LANES, block_panels);
  const bool is_turned = problem.a.layout == ALONG_ROWS;

  Band band = {.are_integers = !is_float(problem.a.storage),
               .y = DATA(y),
               .columns = problem.columns - tile.column,
               .low = problem.finish.low,
               .high = problem.finish.high};
  const bool is_plain = !band.are_integers && problem.finish.storage == F32 && problem.splits == 1;
  Channels channels[MAX_BLOCK_PANELS];
  Totals initial;
  for (int panel = 0; panel < panels; ++panel) {
    channels[panel] =
        channels_at(&problem, DATA(bias), multipliers, tile.batch, tile.column + LANES * panel);
    initial[panel] = is_plain ? as_int16(channels[panel].bias) : (Ints)0;
  }

  // A depth of 0 has one slice too.
  int depth = tile.depth_begin;
  do {
    const int count = min(tile.depth_end - depth, SLICE);
    const bool is_first = depth == tile.depth_begin;
    const bool is_last = depth + count == tile.depth_end;
    band.are_final = is_plain && is_last;
    band.earlier_apart = is_first ? 0 : 1;
#if PREPACKED
    const long all_panels = (problem.columns + LANES - 1) / LANES;
    const long start = tile.b_start + depth * all_panels + (long)(tile.column / LANES) * count;
    const Slice slice = {(global const Floats*)DATA(b) + start, panels, count, count};
#else
    // The spare vector keeps the panels in different cache sets.
    Floats packed_panels[MAX_BLOCK_PANELS * (SLICE + 1)];
    const Slice slice = {packed_panels, panels, count + 1, count};
    pack_slice(&problem.b, DATA(b), tile.b_start, tile.column / LANES, panels, depth, count,
               packed_panels, slice.apart);
#endif
    if (is_turned) {
      pack_turned_rows(&problem.a, DATA(a), tile.a_start, tile.row, rows, depth, count,
                       packed_rows);
    }
    for (int row = 0; row < rows; row += band.rows) {
      band.rows = band_rows(rows - row);
      band.totals = totals + row;
      band.earlier = is_first ? &initial : totals + row;
      for (int i = 0; band.are_final && i < band.rows; ++i) {
        band.y_rows[i] = output_row(&problem, tile.batch, tile.row + row + i) + tile.column;
      }
      if (!is_turned) {
        pack_rows(&problem, DATA(a), tile.a_start, tile.row + row, band.rows, depth, count,
                  packed_rows);
      }
      long next_band = tile.a_start + tile.row * problem.a.image_stride + depth;
      const bool ends_slice = row + band.rows == rows && !is_last;
      next_band += ends_slice ? count : (row + band.rows) * problem.a.image_stride;
      multiply_band(&band, packed_rows + (is_turned ? row : 0), slice, &problem.a, DATA(a),
                    next_band);
    }
    depth += count;
  } while (depth < tile.depth_end);

  for (int row = 0; !is_plain && row < rows; ++row) {
    const long row_offset = delivery_row(&problem, tile, tile.row + row);
    for (int panel = 0; panel < panels; ++panel) {
      deliver(&problem, totals[row][panel], channels[panel], DATA(y), partials, row_offset,
              tile.column + LANES * panel);
    }
  }
}
