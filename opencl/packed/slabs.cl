// Lays x out for wgmma. A slab is a chunk of a band, as it will lie in shared memory, and slabs lie
// as [band, chunk]. A slab is made of planes, each with 8 of the depth for all ROWS rows: two for
// every step of every part of x, and then those of the sums that offsets multiply.
#include "mixed/bands.cl"
#include "packed/fragments.cl"
#include "packed/parts.cl"

// Small cases share a program.
#ifndef X_STORAGE
#define X_STORAGE problem.x.storage
#endif

#define PLANE_BYTES (16 * ROWS)
#define STEP_BYTES (2 * PLANE_BYTES)

// Offsets are a product of their own, with the sums of stretches of x. Both factors are f32, so
// both are cut into parts. Four stretches take two steps, in which each has eight products of
// parts: all but the least.
#define STRETCH_STEPS (GROUP_STEPS < 2 ? 1 : 2)
#define OFFSET_STEPS (HAS_OFFSETS && SCALING != OF_WEIGHTS ? CHUNK_STEPS / STRETCH_STEPS / 2 : 0)
#define FIRST_OFFSET_STEP (PARTS * CHUNK_STEPS)
#define SLAB_BYTES ((FIRST_OFFSET_STEP + OFFSET_STEPS) * STEP_BYTES)

// Which parts meet in each of the four planes.
INLINE uint4 planes_of_sum(float sum) {
  const uint first = take_part(&sum);
  const uint second = take_part(&sum);
  const uint third = take_part(&sum);
  return (uint4)(pair_of_parts(first, third), pair_of_parts(second, third),
                 pair_of_parts(first, first), pair_of_parts(second, second));
}

INLINE uint4 planes_of_offset(float offset) {
  const uint first = take_part(&offset);
  const uint second = take_part(&offset);
  const uint third = take_part(&offset);
  return (uint4)(pair_of_parts(third, first), pair_of_parts(third, second),
                 pair_of_parts(first, second), pair_of_parts(first, second));
}

INLINE void store_sum(Floats values, Target row, int step) {
  const Quarters quarters = {AS(uint, values)};
  const float4 four = (quarters.real[0] + quarters.real[1]) + (quarters.real[2] + quarters.real[3]);
  float sum = (four.x + four.y) + (four.z + four.w);
  if (STRETCH_STEPS == 2) sum += as_float(exchange(as_uint(sum), 1));
  if (step % STRETCH_STEPS != 0) return;
  const int stretch = step / STRETCH_STEPS;
  global uint* to = (global uint*)(row + (FIRST_OFFSET_STEP + stretch / 4 * 2) * STEP_BYTES);
  const uint4 planes = planes_of_sum(sum);
  const uint words[4] = {planes.x, planes.y, planes.z, planes.w};
  UNROLL for (int i = 0; i < 4; ++i) to[i * PLANE_BYTES / 4 + stretch % 4] = words[i];
}

#define SLAB_GROUP 128

// A work-item takes a step of a row, and a warp four steps of eight rows.
kernel __attribute__((reqd_work_group_size(SLAB_GROUP, 1, 1))) void make_slabs(
    INPUT(x), INPUT(routes), global uchar* slabs, Mixed problem, int chunks,
    global const int* sorted, global const Band* bands) {
  const uint slab_groups = ROWS * CHUNK_STEPS / SLAB_GROUP;
  const uint slab = (uint)get_group_id(0) / slab_groups;
  const uint item = (uint)get_group_id(0) % slab_groups * SLAB_GROUP + get_local_id(0);
  const int row = item / 4 % ROWS;
  const int step = item / 4 / ROWS * 4 + item % 4;
  const Routing routing = {sorted, bands};
  const Band band = band_at(&problem, DATA(routes), routing, slab / chunks, ROWS);
  if (band.count == 0) return;

  const int depth = slab % chunks * CHUNK_DEPTH + step * STEP_DEPTH;
  Lanes values = {(Words)0};
  if (row < band.count && depth < problem.depth) {
    const long index = (long)x_row_at(&problem, routing, band.first + row) * problem.depth + depth;
    values.floats = load_run(DATA(x), index, 1, problem.depth - depth, X_STORAGE);
  }
  const Target to = slabs + (long)slab * SLAB_BYTES + 16 * row;
  if (OFFSET_STEPS > 0) store_sum(values.floats, to, step);
  UNROLL for (int part = 0; part < PARTS; ++part) {
    uint pairs[8];
    UNROLL for (int i = 0; i < 8; ++i) {
      float* own = values.real + 2 * i;
      pairs[i] = PARTS == 1 ? pack_pair(own[0], own[1], A_STORAGE) : take_parts(own, own + 1);
    }
    global uint4* planes = (global uint4*)(to + (part * CHUNK_STEPS + step) * STEP_BYTES);
    planes[0] = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
    planes[ROWS] = (uint4)(pairs[4], pairs[5], pairs[6], pairs[7]);
  }
}
