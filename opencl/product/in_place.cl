// The f32 product of a few rows, or of a few columns, on a CPU. Packing the larger operand would
// take longer than the product, so it is read once, where it lies.

#define LANES 16
#include "common/columns.cl"
#include "product/problem.cl"

#define MAX_ROWS 8
#define MAX_COLUMNS 2048
#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

typedef Floats Totals[MAX_COLUMNS / LANES + 1];

// A work-item's matrices. They start at its first row and its first column.
typedef struct {
  global const float *a, *b;
  long a_row, a_step;
  long b_apart;  // its steps or its columns, whichever are not adjacent
  int rows, columns, depth;
} Share;

INLINE Floats load_singles(global const float* from, int count) {
  return load_floats((Source)from, 0, count, F32, false);
}

#define STEPS_AT_ONCE 8
#define MOST_SCALED_ROWS 4

// Adds whole vectors of some of b's steps to `height` rows. Those past the last repeat it.
INLINE void add_steps(Share share, int first_row, int height, int first_step, Totals* totals) {
  float factors[MOST_SCALED_ROWS][STEPS_AT_ONCE];
  FOR_EACH(row, MOST_SCALED_ROWS) {
    global const float* a = share.a + min(first_row + row, share.rows - 1) * share.a_row;
    FOR_EACH(step, STEPS_AT_ONCE) factors[row][step] = a[(first_step + step) * share.a_step];
  }
  global const float* b = share.b + first_step * share.b_apart;
  for (int vector = 0; vector < share.columns / LANES; ++vector, b += LANES) {
    Floats sums[MOST_SCALED_ROWS];
    FOR_EACH(step, STEPS_AT_ONCE) {
      const Floats values = load_singles(b + step * share.b_apart, LANES);
      FOR_EACH(row, MOST_SCALED_ROWS) {
        if (row >= height) continue;
        const Floats earlier = step == 0 ? totals[first_row + row][vector] : sums[row];
        sums[row] = factors[row][step] * values + earlier;
      }
    }
    FOR_EACH(row, MOST_SCALED_ROWS) {
      if (row < height) totals[first_row + row][vector] = sums[row];
    }
  }
}

INLINE void add_step(Share share, int step, int first_column, Totals* totals) {
  for (int column = first_column; column < share.columns; column += LANES) {
    const Floats values =
        load_singles(share.b + step * share.b_apart + column, share.columns - column);
    for (int row = 0; row < share.rows; ++row) {
      totals[row][column / LANES] += share.a[row * share.a_row + step * share.a_step] * values;
    }
  }
}

// For a `b` whose columns are adjacent.
INLINE void sum_scaled_steps(Share share, Totals* totals) {
  const int whole_steps = share.depth / STEPS_AT_ONCE * STEPS_AT_ONCE;
  const int whole_columns = share.columns / LANES * LANES;
  for (int step = 0; step < whole_steps; step += STEPS_AT_ONCE) {
    for (int row = 0; row < share.rows; row += MOST_SCALED_ROWS) {
      if (share.rows - row == 1) {
        add_steps(share, row, 1, step, totals);
      } else if (share.rows - row == 2) {
        add_steps(share, row, 2, step, totals);
      } else {
        add_steps(share, row, MOST_SCALED_ROWS, step, totals);
      }
    }
    for (int more = 0; more < STEPS_AT_ONCE && whole_columns < share.columns; ++more) {
      add_step(share, step + more, whole_columns, totals);
    }
  }
  for (int step = whole_steps; step < share.depth; ++step) add_step(share, step, 0, totals);
}

#define MOST_DOTTED_ROWS 2

INLINE void add_products(Share share, global const float* a, int height,
                         global const float* const* columns, int step, int count,
                         float8 sums[][COLUMNS_AT_ONCE]) {
  FOR_EACH(column, COLUMNS_AT_ONCE) {
    const Floats values = load_singles(columns[column] + step, count);
    FOR_EACH(row, MOST_DOTTED_ROWS) {
      if (row >= height) continue;
      const Floats factors = load_singles(a + row * share.a_row + step, count);
      add_by_halves(&sums[row][column], factors, values);
    }
  }
}

// Columns past the last repeat it.
INLINE void dot_columns(Share share, int first_row, int height, int first_column, Totals* totals) {
  global const float* a = share.a + first_row * share.a_row;
  global const float* columns[COLUMNS_AT_ONCE];
  float8 sums[MOST_DOTTED_ROWS][COLUMNS_AT_ONCE];
  FOR_EACH(column, COLUMNS_AT_ONCE) {
    columns[column] = share.b + min(first_column + column, share.columns - 1) * share.b_apart;
    FOR_EACH(row, MOST_DOTTED_ROWS) sums[row][column] = 0.0f;
  }
  int step = 0;
  for (; step + LANES <= share.depth; step += LANES) {
    add_products(share, a, height, columns, step, LANES, sums);
  }
  if (step < share.depth) add_products(share, a, height, columns, step, share.depth - step, sums);
  FOR_EACH(row, MOST_DOTTED_ROWS) {
    if (row >= height) continue;
    ((UNALIGNED(float4)*)((float*)totals[first_row + row] + first_column))->all =
        totals_of(sums[row]);
  }
}

// For operands whose steps are adjacent.
INLINE void sum_dot_products(Share share, Totals* totals) {
  for (int column = 0; column < share.columns; column += COLUMNS_AT_ONCE) {
    for (int row = 0; row < share.rows; row += MOST_DOTTED_ROWS) {
      if (share.rows - row == 1) {
        dot_columns(share, row, 1, column, totals);
      } else {
        dot_columns(share, row, MOST_DOTTED_ROWS, column, totals);
      }
    }
  }
}

kernel void product_in_place(PRODUCT_PARAMETERS, int block_rows, int block_panels) {
  const int block_columns = LANES * block_panels;
  problem.a.storage = problem.finish.storage = F32;
  const Tile tile = tile_of(&problem, pairs, block_rows, block_columns);
  const bool has_adjacent_columns = problem.b.layout == ALONG_ROWS;
  const Share share = {
      .a = (global const float*)DATA(a) + tile.a_start + tile.row * problem.a.image_stride,
      .b = (global const float*)DATA(b) + tile.b_start + tile.column * problem.b.image_stride,
      .a_row = problem.a.image_stride,
      .a_step = problem.a.channel_stride,
      .b_apart = has_adjacent_columns ? problem.b.channel_stride : problem.b.image_stride,
      .rows = min(problem.rows - tile.row, block_rows),
      .columns = min(problem.columns - tile.column, block_columns),
      .depth = problem.depth};
  Totals totals[MAX_ROWS];
  // Three rows are taken as four.
  for (int row = 0; row < min(share.rows + 1, MAX_ROWS); ++row) {
    for (int column = 0; column < share.columns; column += LANES)
      totals[row][column / LANES] = 0.0f;
  }
  if (has_adjacent_columns) {
    sum_scaled_steps(share, totals);
  } else {
    sum_dot_products(share, totals);
  }
  for (int column = 0; column < share.columns; column += LANES) {
    const Channels channels =
        channels_at(&problem, DATA(bias), multipliers, tile.batch, tile.column + column);
    for (int row = 0; row < share.rows; ++row) {
      deliver(&problem, as_int16(totals[row][column / LANES]), channels, DATA(y), partials,
              output_row(&problem, tile.batch, tile.row + row), tile.column + column);
    }
  }
}
