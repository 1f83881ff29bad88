// What a CPU has instructions for, but OpenCL C cannot name, or PoCL's library hides behind a call.
// Each has a portable form for other compilers. Vectors here have 16 elements.

// Whether clang compiles for the processor itself, as in PoCL, and not for an intermediate form.
#if !GPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define NATIVE 1
#else
#define NATIVE 0
#endif

#define LINE_BYTES 64

// Asks a CPU for the cache line that lies `bytes` further on, as its own prefetching stops at each
// page. This cannot fault, wherever it points.
INLINE void fetch_ahead(Source address, long bytes) {
#if NATIVE
  __builtin_prefetch((const void*)((size_t)address + bytes));
#endif
}

#if !GPU
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// Clang would narrow the masks of 16 comparisons to bytes, and widen them again.
INLINE bool all_exceed(int16 values, int limit) {
  const int8 held = (values.lo < values.hi ? values.lo : values.hi) > limit;
#if NATIVE && defined(__AVX__)
  return __builtin_ia32_movmskps256(as_float8(held)) == 0xff;
#else
  const int4 four = held.lo & held.hi;
  return (four.x & four.y & four.z & four.w) < 0;
#endif
}

typedef union {
  uint16 all;
  uint word[16];
} Sixteen;

// The first `count` words, and zeros after them. No other memory is touched.
INLINE uint16 load_first_words(Source from, int count) {
#if NATIVE && defined(__AVX__)
  const int16 wanted = LANE_NUMBERS < count;
  const float8* halves = (const float8*)(size_t)from;
  return as_uint16((float16)(__builtin_ia32_maskloadps256(halves, wanted.lo),
                             __builtin_ia32_maskloadps256(halves + 1, wanted.hi)));
#else
  Sixteen words = {(uint16)0};
  for (int lane = 0; lane < count; ++lane) words.word[lane] = ((global const uint*)from)[lane];
  return words.all;
#endif
}

// For a `count` below 16. Masked stores are slow on some processors, so this takes a plain one for
// each of its bits.
INLINE void store_first_words(uint16 words, Target to, int count) {
  uint8 eight = words.lo;
  if (count & 8) {
    WRITE(uint, 8, eight, to, 0, false);
    eight = words.hi;
  }
  uint4 four = eight.lo;
  if (count & 4) {
    WRITE(uint, 4, four, to, count & 8, false);
    four = eight.hi;
  }
  uint2 two = four.lo;
  if (count & 2) {
    WRITE(uint, 2, two, to, count & 12, false);
    two = four.hi;
  }
  if (count & 1) ((global uint*)to)[count - 1] = two.x;
}

// Writes a whole cache line past the caches, which saves reading it first. end_streaming() must
// follow. Arm's cores notice such writes by themselves.
INLINE void stream_line(uint16 words, Target to) {
#if NATIVE && defined(__x86_64__)
  __builtin_nontemporal_store(words, (global uint16*)to);
#else
  WRITE(uint, 16, words, to, 0, false);
#endif
}

INLINE void end_streaming(void) {
#if NATIVE && defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}
#endif
