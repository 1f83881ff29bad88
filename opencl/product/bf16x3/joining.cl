// Adds up the parts of a tile whose depth is split, without a second launch.

#include "product/bf16x3/share.cl"

INLINE float4 load_from_other_group(global const float4* from) {
  float x, y, z, w;
  __asm__ volatile("ld.global.cg.v4.f32 {%0, %1, %2, %3}, [%4];"
                   : "=f"(x), "=f"(y), "=f"(z), "=f"(w)
                   : "l"((ulong)from));
  return (float4)(x, y, z, w);
}

// Whether this group is the last of `groups` to come here. That one sees what the others have
// written, and leaves the counter at 0 for the next run.
INLINE bool arrives_last(global uint* counter, uint groups) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  uint earlier = 0;
  if (get_local_id(0) == 0) {
    __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"((ulong)counter), "r"(groups - 1)
                     : "memory");
  }
  uint last;
  __asm__ volatile(
      "{ .reg .pred last; setp.eq.u32 last, %1, %2; bar.red.or.pred last, 0, last;"
      " selp.u32 %0, 1, 0, last; }"
      : "=r"(last)
      : "r"(earlier), "r"(groups - 1)
      : "memory");
  return last;
}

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
  if (!arrives_last(counters + share.split_tile, splits)) return false;
#pragma unroll 1
  for (int first = 0; first < splits; first += PARTS_AT_ONCE) {
    float4 loaded[PARTS_AT_ONCE][2 * STRIPS];
    UNROLL for (int part = 0; part < PARTS_AT_ONCE; ++part) {
      global const float4* from = parts + min(first + part, splits - 1) * part_size;
      UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
        loaded[part][i] = load_from_other_group(from + i * ITEMS);
      }
    }
    UNROLL for (int part = 0; part < PARTS_AT_ONCE; ++part) {
      if (first + part >= splits) continue;
      UNROLL for (int i = 0; i < 2 * STRIPS; ++i) totals[i / 2][i % 2] += loaded[part][i];
    }
  }
  return true;
}
