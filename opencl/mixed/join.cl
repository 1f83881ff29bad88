// Adds the sums of a split depth in a launch of its own.
#include "mixed/splits.cl"

KERNEL void join_splits(INPUT(bias), OUTPUT(y), global const float* partials, Mixed problem) {
  FOR_EACH_ITEM(output, outputs_of(&problem)) {
    const int row = (int)output / problem.columns;
    join_output(&problem, DATA(bias), DATA(y), partials, row, (int)output - row * problem.columns);
  }
}
