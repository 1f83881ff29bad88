// How the groups of one launch hand partial results to the one that ends last (compute capability
// 7.0 and later).

// Publishes what was written before, and tells whether all `count` have now arrived. The last to
// arrive sees what the others wrote, and leaves the counter at 0 for the next run.
INLINE bool arrives_last(global uint* counter, uint count) {
  uint earlier;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(earlier)
                   : "l"((ulong)counter), "r"(count - 1)
                   : "memory");
  return earlier == count - 1;
}

// The same for `items` work-items in whole warps, which meet at the barrier of that name.
INLINE bool team_arrives_last(global uint* counter, uint count, uint name, uint item, uint items) {
  __asm__ volatile("bar.sync %0, %1;" ::"r"(name), "r"(items) : "memory");
  uint is_last = item == 0 && arrives_last(counter, count);
  __asm__ volatile(
      "{ .reg .pred last; bar.warp.sync -1; setp.ne.u32 last, %0, 0;"
      " bar.red.or.pred last, %1, %2, last; selp.u32 %0, 1, 0, last; }"
      : "+r"(is_last)
      : "r"(name), "r"(items)
      : "memory");
  return is_last;
}

// A compute unit's own cache does not see what the others write.
INLINE float4 load_past_l1(global const float4* from) {
  float x, y, z, w;
  __asm__ volatile("ld.global.cg.v4.f32 {%0, %1, %2, %3}, [%4];"
                   : "=f"(x), "=f"(y), "=f"(z), "=f"(w)
                   : "l"((ulong)from)
                   : "memory");
  return (float4)(x, y, z, w);
}
