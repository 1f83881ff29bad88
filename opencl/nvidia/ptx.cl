// NVIDIA's tensor cores (compute capability 8.0 and later), through inline PTX. Shared memory is
// named by 32-bit addresses, and accumulators hold the bits of floats or of integers.

// An instruction that only sm_90a has. The OpenCL compiler has no option for that target, so the
// runtime switches these lines on in the compiled PTX. See Program::hopper.
#define HOPPER_ONLY "//sm_90a "

// sm_90a also lifts the limit of 48 KiB on shared memory.
#if HOPPER
#define SHARED_PREFIX HOPPER_ONLY
#else
#define SHARED_PREFIX ""
#endif

// The address of `bytes` of shared memory. Use it once in a kernel.
#define DECLARE_SHARED(address, bytes)                                                           \
  uint address;                                                                                  \
  __asm__ volatile(SHARED_PREFIX "{ .shared .align 1024 .b8 memory[%1]; mov.u32 %0, memory; }\n" \
                   : "=r"(address)                                                               \
                   : "n"(bytes))

// Where a chunk of 16 bytes lies in a tile whose rows have 64 or 128 bytes. The XOR puts a chunk of
// eight neighbouring rows in different banks, and is the swizzle that wgmma knows.
INLINE uint swizzled(uint row, uint chunk, uint row_bytes) {
  return row * row_bytes + 16 * (chunk ^ (row * row_bytes / 128 % (row_bytes / 16)));
}

// Starts to copy 16 bytes, or to write zeros without reading anything.
INLINE void copy_async(uint to, Source from, bool present) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"((ulong)from),
                   "r"(present ? 16 : 0)
                   : "memory");
}

// The same for data that the compute unit's other warps read too.
INLINE void copy_async_through_l1(uint to, Source from, bool present) {
  __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"((ulong)from),
                   "r"(present ? 16 : 0)
                   : "memory");
}

// The same in runs of 4 or 8 bytes, for an address that is aligned to no more. `bytes` exist.
INLINE void copy_async_in_runs(uint to, Source from, int bytes, int run) {
#pragma unroll
  for (int at = 0; at < 16; at += 4) {
    const int taken = at < bytes ? run : 0;
    if (run == 4) {
      __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to + at),
                       "l"((ulong)(from + at)), "r"(taken)
                       : "memory");
    } else if (at % 8 == 0) {
      __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to + at),
                       "l"((ulong)(from + at)), "r"(taken)
                       : "memory");
    }
  }
}

// As copy_async, with four copies of `filler` in the place of zeros.
INLINE void copy_async_or_fill(uint to, Source from, bool present, uint filler) {
  __asm__ volatile(
      "{ .reg .pred present; setp.ne.u32 present, %2, 0;"
      " @present cp.async.cg.shared.global [%0], [%1], 16;"
      " @!present st.shared.v4.u32 [%0], {%3, %3, %3, %3}; }" ::"r"(to),
      "l"((ulong)from), "r"((uint)present), "r"(filler)
      : "memory");
}

INLINE void commit_copies() { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }
#define AWAIT_COPIES(groups_left) \
  __asm__ volatile("cp.async.wait_group %0;" ::"n"(groups_left) : "memory")

#define FOUR_WORDS(instruction, address)                  \
  uint x, y, z, w;                                        \
  __asm__ volatile(instruction " {%0, %1, %2, %3}, [%4];" \
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)   \
                   : "r"(address)                         \
                   : "memory");                           \
  return (uint4)(x, y, z, w)

INLINE uint4 load_shared(uint address) { FOUR_WORDS("ld.shared.v4.u32", address); }

// Four 8 x 8 matrices of 16-bit elements. Each lane gives the address of one row.
INLINE uint4 load_matrices(uint address) {
  FOUR_WORDS("ldmatrix.sync.aligned.m8n8.x4.shared.b16", address);
}
INLINE uint4 load_matrices_transposed(uint address) {
  FOUR_WORDS("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", address);
}

INLINE uint load_shared_word(uint address) {
  uint word;
  __asm__ volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}

INLINE ushort load_shared_half(uint address) {
  ushort bits;
  __asm__ volatile("ld.shared.u16 %0, [%1];" : "=h"(bits) : "r"(address) : "memory");
  return bits;
}

INLINE uint2 load_shared_pair(uint address) {
  uint x, y;
  __asm__ volatile("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "r"(address) : "memory");
  return (uint2)(x, y);
}

INLINE void store_shared(uint address, uint word) {
  __asm__ volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}

INLINE void store_shared_pair(uint address, uint first, uint second) {
  __asm__ volatile("st.shared.v2.u32 [%0], {%1, %2};" ::"r"(address), "r"(first), "r"(second)
                   : "memory");
}

#define STORE_FOUR_WORDS(instruction, address, words)                                   \
  __asm__ volatile(instruction " [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words.x), \
                   "r"(words.y), "r"(words.z), "r"(words.w)                             \
                   : "memory")

INLINE void store_shared_chunk(uint address, uint4 words) {
  STORE_FOUR_WORDS("st.shared.v4.u32", address, words);
}

// The inverse of load_matrices, from compute capability 9.0 on.
INLINE void store_matrices(uint address, uint4 words) {
  STORE_FOUR_WORDS("stmatrix.sync.aligned.m8n8.x4.shared.b16", address, words);
}

// Hopper's wgmma and copy engine pass this work-item's own loads and stores of shared memory,
// unless it does this before the barrier that precedes them.
INLINE void fence_for_engines() { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

INLINE void synchronize_warp() { __asm__ volatile("bar.warp.sync -1;" ::: "memory"); }

// The word of the lane whose number differs from this one's by `lane_bits`.
INLINE uint exchange(uint word, uint lane_bits) {
  uint other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                   : "=r"(other)
                   : "r"(word), "r"(lane_bits));
  return other;
}

INLINE uint word_of_lane(uint word, uint lane) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
  return word;
}

INLINE int add_bytes(int sum, uint bytes, int storage) {
  if (storage == S8) {
    __asm__("dp4a.s32.s32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(bytes));
  } else {
    __asm__("dp4a.u32.u32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(bytes));
  }
  return sum;
}

INLINE uint pack_pair(float first, float second, int storage) {
  uint pair;
  if (storage == F16) {
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  } else {
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  }
  return pair;
}

// A NaN passes through.
INLINE uint clamp_pair(uint pair, uint low, uint high, int storage) {
  if (storage == F16) {
    __asm__("max.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(low));
    __asm__("min.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(high));
  } else {
    __asm__("max.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(low));
    __asm__("min.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(high));
  }
  return pair;
}

// Within 2 ulp.
INLINE float quick_exp2(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

#if A_STORAGE == F16
#define MMA_TYPES ".f32.f16.f16"
#elif A_STORAGE == BF16
#define MMA_TYPES ".f32.bf16.bf16"
#elif A_STORAGE == F32
#define MMA_TYPES ".f32.tf32.tf32"
#elif A_STORAGE == U8 && B_STORAGE == U8
#define MMA_TYPES ".s32.u8.u8"
#elif A_STORAGE == U8
#define MMA_TYPES ".s32.u8.s8"
#elif B_STORAGE == U8
#define MMA_TYPES ".s32.s8.u8"
#else
#define MMA_TYPES ".s32.s8.s8"
#endif

#if A_STORAGE == F16 || A_STORAGE == BF16
#define MMA "mma.sync.aligned.m16n8k16.row.col" MMA_TYPES ".f32"
#elif A_STORAGE == F32
#define MMA "mma.sync.aligned.m16n8k8.row.col" MMA_TYPES ".f32"
#else
#define MMA "mma.sync.aligned.m16n8k32.row.col" MMA_TYPES ".s32"
#endif

INLINE float4 as_floats(const uint* sums) {
  return (float4)(as_float(sums[0]), as_float(sums[1]), as_float(sums[2]), as_float(sums[3]));
}

// A warp adds 16 rows times 8 columns over 32 bytes of depth. Lane i holds columns 2 * (i % 4) and
// the next, of row i / 4 in sums[0] and [1], and of the row 8 below in sums[2] and [3].
INLINE void multiply_fragments(uint4 a, uint2 b, uint* sums) {
  __asm__(MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
          : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
