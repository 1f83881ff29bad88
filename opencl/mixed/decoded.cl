// Decodes weights into the panels of product/panels.h. A work-item writes one slice of one panel.
#include "common/columns.cl"
#include "mixed/problem.cl"

kernel void decode_panels(INPUT(w), INPUT(scales), INPUT(zero_points), global Floats* to,
                          Mixed problem, int slice_steps) {
  const Tensors tensors = {.w = DATA(w), .scales = DATA(scales), .zero_points = DATA(zero_points)};
  const int panels = divide_up(problem.columns, LANES);
  const int panel = get_global_id(0) % panels;
  const int first = get_global_id(0) / panels * slice_steps;
  const int count = min(problem.depth - first, slice_steps);
  to += (long)first * panels + (long)panel * count;
  for (int step = 0; step < count; step += LANES) {
    Floats runs[LANES];
#pragma unroll 1
    for (int lane = 0; lane < LANES; ++lane) {
      // Columns past the edge repeat the last, and their sums are dropped.
      const int column = min(panel * LANES + lane, problem.columns - 1);
      runs[lane] = load_weights(&problem, &tensors, 0, column, first + step, 1, count - step);
    }
    Floats turned[LANES];
    for (int i = 0; i < LANES; i += COLUMNS_AT_ONCE) {
      load_columns((const float*)runs + i, LANES, turned + i);
    }
    for (int i = 0; i < min(count - step, LANES); ++i) to[step + i] = turned[i];
  }
}
