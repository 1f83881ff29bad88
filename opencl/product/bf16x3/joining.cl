// Adds up the parts of a tile whose depth is split, without a second launch.

#include "nvidia/handover.cl"
#include "product/bf16x3/share.cl"

// Enough parts that a work-item has about 16 loads in flight.
#define PARTS_AT_ONCE (STRIPS <= 4 ? 8 / STRIPS : 1)

// The last group of a split tile adds up all its parts, always in the same order, and gets true.
INLINE bool join_splits(Share share, int splits, global float4* partials, global uint* counters,
                        Totals totals) {
  const int part_size = 2 * STRIPS * ITEMS;
  global float4* parts = partials + (long)share.split_tile * splits * part_size + get_local_id(0);
  UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
    parts[share.split * part_size + i * ITEMS] = totals[i / 2][i % 2];
    totals[i / 2][i % 2] = 0.0f;
  }
  global uint* const counter = counters + share.split_tile;
  if (!team_arrives_last(counter, splits, /*name=*/0, get_local_id(0), ITEMS)) return false;
#pragma unroll 1
  for (int first = 0; first < splits; first += PARTS_AT_ONCE) {
    float4 loaded[PARTS_AT_ONCE][2 * STRIPS];
    UNROLL for (int part = 0; part < PARTS_AT_ONCE; ++part) {
      global const float4* from = parts + min(first + part, splits - 1) * part_size;
      UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
        loaded[part][i] = load_past_l1(from + i * ITEMS);
      }
    }
    UNROLL for (int part = 0; part < PARTS_AT_ONCE; ++part) {
      if (first + part >= splits) continue;
      UNROLL for (int i = 0; i < 2 * STRIPS; ++i) totals[i / 2][i % 2] += loaded[part][i];
    }
  }
  return true;
}
