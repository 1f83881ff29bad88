// Loads of data that a launch reads once (compute capability 8.0 and later). They pass L1 by.

// Data that is `evicted_first` takes the place of its like in L2, and leaves the rest alone.
INLINE ulong streaming_policy(bool evicted_first) {
  ulong first, usual;
  __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  __asm__("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(usual));
  return evicted_first ? first : usual;
}

#define STREAMING_LOAD "ld.global.nc.L1::no_allocate.L2::cache_hint"

INLINE uint4 stream_four_words(Source from, ulong policy) {
  uint x, y, z, w;
  __asm__ volatile(STREAMING_LOAD ".v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                   : "l"((ulong)from), "l"(policy));
  return (uint4)(x, y, z, w);
}

// Zeros, without a read, unless they are `present`.
INLINE uint4 stream_four_words_if(bool present, Source from, ulong policy) {
  uint x = 0, y = 0, z = 0, w = 0;
  __asm__ volatile("{ .reg .pred present; setp.ne.u32 present, %6, 0; @present " STREAMING_LOAD
                   ".v4.u32 {%0, %1, %2, %3}, [%4], %5; }"
                   : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
                   : "l"((ulong)from), "l"(policy), "r"((uint)present));
  return (uint4)(x, y, z, w);
}
