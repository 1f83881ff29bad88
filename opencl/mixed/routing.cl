// Sorts the slots of an expert_matmul by their experts, so that those of one can share tiles.
#include "mixed/bands.cl"

// A group serves one expert, and each of its work-items a stretch of the slots. An expert's bands
// begin at first / side + expert, which leaves it room for its last, short one. Others are empty.
KERNEL void sort_slots(INPUT(routes), global int* sorted, global Band* bands, Mixed problem,
                       int side) {
  local int2 counts[GROUP];
  const int expert = get_group_id(0);
  const int item = get_local_id(0);
  const int stretch = divide_up(problem.batches, GROUP);
  const int begin = min(item * stretch, problem.batches);
  const int end = begin + min(stretch, problem.batches - begin);

  int2 count = 0;  // of the slots of earlier experts, and of this one
  for (int slot = begin; slot < end; ++slot) {
    const int chosen = expert_of(&problem, DATA(routes), slot);
    count += (int2)(chosen < expert, chosen == expert);
  }
  counts[item] = count;
  await_group();

  int first = 0;
  int total = 0;
  int before = 0;
  for (int other = 0; other < GROUP; ++other) {
    first += counts[other].x;
    total += counts[other].y;
    if (other < item) before += counts[other].y;
  }
  for (int slot = begin, place = first + before; slot < end; ++slot) {
    if (expert_of(&problem, DATA(routes), slot) == expert) sorted[place++] = slot;
  }
  const int own_bands = (first + total) / side - first / side + 1;
  for (int i = item; i < own_bands; i += GROUP) {
    const Band band = {expert, first + i * side, clamp(total - i * side, 0, side)};
    bands[first / side + expert + i] = band;
  }
}
