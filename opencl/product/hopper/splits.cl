// Joins the sums of a tile whose depth several work-groups share. They all run at once. Each warp
// leaves its fragments in memory, waits for its peers, and adds a share of them in a fixed order.

#include "nvidia/handover.cl"
#include "product/hopper/output.cl"

// How many parts a warp loads before it waits for any.
#define AT_ONCE (FRAGMENTS < 16 ? 8 : 16)

// Counts up to `last` and then from 0. Whoever acquires the new count sees what the warp has
// written.
INLINE void count_and_release(global uint* counter, uint last) {
  __asm__ volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"((ulong)counter), "r"(last)
                   : "memory");
}

INLINE uint load_and_acquire(global const uint* counter) {
  uint count;
  __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                   : "=r"(count)
                   : "l"((ulong)counter)
                   : "memory");
  return count;
}

// The counter runs through the two halves of its range in turn, so it needs no reset. It cannot
// leave a half without this warp, so `earlier_count` may be read at any time before.
INLINE void meet_peers(global uint* counter, uint earlier_count, uint splits) {
  synchronize_warp();
  if (get_local_id(0) % 32 == 0) {
    count_and_release(counter, 2 * splits - 1);
    const long start = clock_now();
    while ((load_and_acquire(counter) >= splits) == (earlier_count >= splits)) {
      if (clock_now() - start > TIMEOUT_CYCLES) __asm__ volatile("trap;");
    }
  }
  synchronize_warp();
}

INLINE void store_pair(const Output* output, long row, int column, int columns, uint pair) {
  if (row == NO_ROW || column >= columns) return;
  global ushort* const to = (global ushort*)output->y + row + column;
  if (columns % 2 == 0) {
    *(global uint*)to = pair;
    return;
  }
  to[0] = pair;
  if (column + 1 < columns) to[1] = pair >> 16;
}

INLINE void join_splits(const Geometry* geometry, const Tile* tile, Divisor splits,
                        const Output* output, global float4* partials, global uint* counters,
                        uint sums[][4]) {
  const int count = splits.value;
  const uint lane = get_local_id(0) % 32;
  const Pixel corner = corner_of(geometry, tile, output, 0);
  const long upper = output_row(geometry, &tile->layer, corner, warp_row() + lane / 4);
  const long lower = output_row(geometry, &tile->layer, corner, warp_row() + lane / 4 + 8);
  const bool has_rows = (upper != NO_ROW) | (lower != NO_ROW);
  const uint warp = tile->number * (4 * CONSUMERS) + (uint)get_local_id(0) / 32;
  global uint* const counter = counters + warp * COUNTER_SPACING;
  const uint earlier_count = *(volatile global uint*)counter;
  // They lie as [warp, fragment, split, lane].
  global float4* const parts = partials + warp * (FRAGMENTS * count * 32) + lane;
  UNROLL for (int j = 0; j < FRAGMENTS; ++j) {
    if (has_rows) parts[(j * count + tile->split) * 32] = as_floats(sums[j]);
  }
  meet_peers(counter, earlier_count, count);
  if (!has_rows) return;

  int fragment = quotient(FRAGMENTS * tile->split, splits);
  const int end = quotient(FRAGMENTS * (tile->split + 1), splits) * count;
  int added = 0;
  float4 total = 0.0f;
#pragma unroll 1
  for (int first = fragment * count; first < end; first += AT_ONCE) {
    float4 loaded[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      loaded[i] = load_past_l1(parts + min(first + i, end - 1) * 32);
    }
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      total += loaded[i];
      if (++added < count || first + i >= end) continue;
      const uint2 pairs = finish_fragment(output, total, biases_of(output, fragment));
      const int column = tile->column + 8 * fragment + lane % 4 * 2;
      store_pair(output, upper, column, geometry->columns, pairs.x);
      store_pair(output, lower, column, geometry->columns, pairs.y);
      ++fragment;
      added = 0;
      total = 0.0f;
    }
  }
}
