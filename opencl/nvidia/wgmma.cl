// Hopper's warpgroup instruction: four warps multiply straight from shared memory, asynchronously.

#ifndef UNROLL
#include "layer/vectors.cl"
#endif
#include "nvidia/ptx.cl"
#include "nvidia/widths.cl"

// After the operands come: whether to accumulate, for floats the signs of both operands, and for
// 16 bits whether those in shared memory are transposed.
#if A_STORAGE == F16 || A_STORAGE == BF16
#define WGMMA_DEPTH "k16"
#define WGMMA_OPTIONS(transposition) ", adds, 1, 1, " transposition "; }\n"
#elif A_STORAGE == F32
#define WGMMA_DEPTH "k8"
#define WGMMA_OPTIONS(transposition) ", adds, 1, 1; }\n"
#else
#define WGMMA_DEPTH "k32"
#define WGMMA_OPTIONS(transposition) ", adds; }\n"
#endif
#define WGMMA(width)                                  \
  HOPPER_ONLY                                         \
  "{ .reg .pred adds; setp.ne.u32 adds, %[adds], 0; " \
  "wgmma.mma_async.sync.aligned.m64n" #width WGMMA_DEPTH MMA_TYPES " {" PLACES_##width "}, "

// Describes a swizzled tile with rows of 32, 64 or 128 bytes. `block_bytes` lie between blocks of
// 64 columns of a transposed one. Adding 1 to a description moves its address by 16 bytes.
INLINE ulong describe_tile(uint address, uint row_bytes, uint block_bytes) {
  const ulong swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
  const ulong eight_rows = 8 * row_bytes / 16;
  return swizzle << 62 | eight_rows << 32 | (block_bytes / 16 << 16 | (address & 0x3ffff) / 16);
}

INLINE void begin_wgmma() {
  __asm__ volatile(HOPPER_ONLY "wgmma.fence.sync.aligned;\n" ::: "memory");
}
INLINE void commit_wgmma() {
  __asm__ volatile(HOPPER_ONLY "wgmma.commit_group.sync.aligned;\n" ::: "memory");
}
#define AWAIT_WGMMA(groups_left)                                                        \
  __asm__ volatile(HOPPER_ONLY "wgmma.wait_group.sync.aligned %0;\n" ::"n"(groups_left) \
                   : "memor"                                                            \
                     "y")
INLINE void await_wgmma() { AWAIT_WGMMA(0); }

// Keeps the compiler from moving a use of these accumulators into the time when wgmma has them.
INLINE void pin(uint sums[][4], int count) {
  UNROLL for (int i = 0; i < 4 * count;
              ++i) __asm__ volatile("" : "+r"(sums[i / 4][i % 4])::"memory");
}

// Starts to multiply 64 rows by `width` columns, a multiple of 8 up to 256, over 32 bytes of depth.
// The result replaces `sums`, unless it `adds` to them. Each warp gets 16 of the rows, laid out as
// by multiply_fragments for every 8 columns. The transpositions are constants, 0 or 1.
#define MULTIPLY_TILES(width, a, b, a_transposed, b_transposed, adds, sums) \
  MULTIPLY_TILES_OF(width, a, b, a_transposed, b_transposed, adds, sums)
#define MULTIPLY_TILES_OF(width, a_tile, b_tile, a_transposed, b_transposed, adding, sums) \
  __asm__ volatile(WGMMA(width) "%[a], %[b]" WGMMA_OPTIONS("%[turn_a], %[turn_b]")         \
                   : SUMS_##width(sums)                                                    \
                   : [a] "l"(a_tile), [b] "l"(b_tile), [adds] "r"((uint)(adding)),         \
                     [turn_a] "n"(a_transposed), [turn_b] "n"(b_transposed))

// The same with `a` in registers, as for multiply_fragments.
#define MULTIPLY_FRAGMENT(width, a, b, b_transposed, adds, sums) \
  MULTIPLY_FRAGMENT_OF(width, a, b, b_transposed, adds, sums)
#define MULTIPLY_FRAGMENT_OF(width, a, b_tile, b_transposed, adding, sums)                      \
  __asm__ volatile(WGMMA(width) "{%[a0], %[a1], %[a2], %[a3]}, %[b]" WGMMA_OPTIONS("%[turn_b]") \
                   : SUMS_##width(sums)                                                         \
                   : [a0] "r"((a).x), [a1] "r"((a).y), [a2] "r"((a).z), [a3] "r"((a).w),        \
                     [b] "l"(b_tile), [adds] "r"((uint)(adding)), [turn_b] "n"(b_transposed))
