// Joins up to four contiguous tensors in one launch, as rows of whole vectors that lie side by
// side.
#include "common/walk.cl"

#define INPUTS 4

// In vectors.
typedef struct {
  Divisor row;  // of these inputs together
  long vectors;
  long pitch, first_column;  // in the output
  int ends[INPUTS];          // of each input's columns
} Joint;

KERNEL void concat(Joint joint, INPUT(a), INPUT(b), INPUT(c), INPUT(d), OUTPUT(y)) {
  const Source inputs[INPUTS] = {DATA(a), DATA(b), DATA(c), DATA(d)};
  Index row = get_global_id(0);
  if (row >= (Index)joint.vectors) return;
  const int column = take_index(&row, joint.row);
  Source from = inputs[0];
  int begin = 0, end = joint.ends[0];
  UNROLL for (int input = 1; input < INPUTS; ++input) {
    if (column < joint.ends[input - 1]) continue;
    from = inputs[input];
    begin = joint.ends[input - 1];
    end = joint.ends[input];
  }
  const Index vector = row * (end - begin) + column - begin;
  const Index place = row * (Index)joint.pitch + (Index)joint.first_column + column;
  store_packed(load_packed(from, vector * LANES, 1, LANES, BYTES), DATA(y), place * LANES, 1, LANES,
               BYTES);
}
