// The form for few rows, whose time is that of reading the weights. A team of work-items shares the
// depth of ROWS x COLUMNS outputs, and neighbours take neighbouring runs, so that together they
// read each row of weights in its order. A run is decoded once for all the rows.
#include "mixed/problem.cl"

#define SUMS (ROWS * COLUMNS)

#if GPU
typedef float Sum;

INLINE Sum add_products(Sum sum, Floats x, Floats w) {
  const Lanes left = {AS(uint, x)};
  const Lanes right = {AS(uint, w)};
  FOR_LANES(lane) sum += left.real[lane] * right.real[lane];
  return sum;
}

INLINE float total_of(Sum sum) { return sum; }
#else
typedef Floats Sum;

INLINE Sum add_products(Sum sum, Floats x, Floats w) { return sum + x * w; }

INLINE float total_of(Sum sum) {
  const Quarters parts = {AS(uint, sum)};
  const float4 four = (parts.real[0] + parts.real[1]) + (parts.real[2] + parts.real[3]);
  return (four.x + four.y) + (four.z + four.w);
}
#endif

// A team's outputs.
typedef struct {
  int batch, row, column;
} Patch;

// The groups that read the same weights are neighbours, so the later ones find them in the cache.
INLINE Patch patch_of(const Mixed* problem, int team) {
  const int teams = GROUP / team;
  const uint groups_down = divide_up(problem->rows, ROWS);
  const uint groups_across = divide_up(problem->columns, teams * COLUMNS);
  const uint group = get_group_id(0);
  const uint across = group / groups_down % groups_across * teams + (uint)get_local_id(0) / team;
  const Patch patch = {group / groups_down / groups_across, group % groups_down * ROWS,
                       across * COLUMNS};
  return patch;
}

INLINE void add_run(const Mixed* problem, const Tensors* tensors, Patch patch, long2 starts,
                    int step, Sum* sums) {
  const int count = problem->depth - step;
  Floats weights[COLUMNS];
  UNROLL_IF_SPECIALIZED for (int j = 0; j < COLUMNS; ++j) {
    // Columns past the edge repeat the last, and their sums are dropped.
    const int column = min(patch.column + j, problem->columns - 1);
    weights[j] =
        load_weights(problem, tensors, starts.y, column, step, problem->w.step_stride, count);
  }
  UNROLL_IF_SPECIALIZED for (int i = 0; i < ROWS; ++i) {
    if (i > 0 && patch.row + i >= problem->rows) continue;
    const long index = index_in(problem->x, starts.x, patch.row + i, step);
    const Floats x = load_run(tensors->x, index, problem->x.step_stride, count, problem->x.storage);
    UNROLL for (int j = 0; j < COLUMNS; ++j) {
      sums[i * COLUMNS + j] = add_products(sums[i * COLUMNS + j], x, weights[j]);
    }
  }
}

KERNEL void mixed_streamed(MIXED_PARAMETERS, int team) {
  local float totals[SUMS][GROUP + 1];
  const Mixed problem = specialized(given);
  const Tensors tensors = MIXED_TENSORS;
  const Patch patch = patch_of(&problem, team);
  const long2 starts = starts_of(&problem, tensors.routes, patch.batch);
  const int item = get_local_id(0);
  const int member = item & (team - 1);

  Sum sums[SUMS];
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] = 0.0f;
  const uint end = patch.column < problem.columns ? problem.depth : 0;
  for (uint step = member * LANES; step < end; step += team * LANES) {
    add_run(&problem, &tensors, patch, starts, step, sums);
  }
  UNROLL for (int i = 0; i < SUMS; ++i) totals[i][item] = total_of(sums[i]);
  await_group();

#pragma unroll 1
  for (int i = member; i < SUMS; i += team) {
    const int row = patch.row + i / COLUMNS;
    const int column = patch.column + i % COLUMNS;
    if (row >= problem.rows || column >= problem.columns) continue;
    float sum = 0.0f;
    for (int other = 0; other < team; ++other) sum += totals[i][item - member + other];
    finish(&problem, tensors.bias, tensors.y, (long)patch.batch * problem.rows + row, column, sum);
  }
}
