// Joins the parts of an attention whose keys were split, in a fixed order. For each four columns
// of a row, a few work-items share the splits.

#define LANES 4
#include "attention/parts.cl"

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attention_merge(
    global float* parts, OUTPUT(y), Shape shape, float of_no_keys, Schedule schedule,
    Divisor row_quads, int all_quads) {
  local float4 slice_sums[ITEMS];
  local float2 slice_weights[ITEMS];
  const Results results = {DATA(y), parts, schedule, of_no_keys};
  const int item = get_local_id(0);
  const int slices = 1 << schedule.slice_bits;
  const int slice = item & (slices - 1);
  const int number = get_global_id(0) >> schedule.slice_bits;
  int row = min(number, all_quads - 1);
  const int column = 4 * take_digit(&row, row_quads);

  Quad quad = join_slice(results, row, column, slice, slices);
  slice_sums[item] = quad.sums;
  slice_weights[item] = (float2)(quad.maximum, quad.total);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice != 0 || number >= all_quads) return;

  for (int i = item + 1; i < item + slices; ++i) {
    const Quad other = {slice_sums[i], slice_weights[i].x, slice_weights[i].y};
    join(&quad, other);
  }
  store_result(results, quad, row, column, shape);
}
