// Kernels that do nothing but move memory or multiply, for devices other than CPUs. opencl.c builds
// them one kind at a time, so that a driver that refuses one kind still gives the others.

#define UNROLL _Pragma("unroll")

#if defined(BYTES)

// Each work-group takes one block of each stream. Groups go round the blocks from `first_block`.
#define STREAMS(name, reads, writes, vectors)                                                \
  kernel void name(global uint4* memory, uint blocks, uint first_block) {                    \
    const uint block = (first_block + (uint)get_group_id(0)) % blocks;                       \
    const uint group_size = get_local_size(0);                                               \
    const uint length = blocks * vectors * group_size;                                       \
    global uint4* const at = memory + (block * vectors * group_size + get_local_id(0));      \
    uint4 values[vectors];                                                                   \
    UNROLL for (int i = 0; i < vectors; ++i) {                                               \
      values[i] = block;                                                                     \
      UNROLL for (int stream = 0; stream < reads; ++stream) {                                \
        values[i] += at[stream * length + i * group_size];                                   \
      }                                                                                      \
    }                                                                                        \
    uint4 all_bits = 0;                                                                      \
    UNROLL for (int i = 0; i < vectors; ++i) {                                               \
      if (writes) at[reads * length + i * group_size] = values[i];                           \
      all_bits ^= values[i];                                                                 \
    }                                                                                        \
    const uint digest = all_bits.x ^ all_bits.y * 3 ^ all_bits.z * 5 ^ all_bits.w * 7;       \
    if (!writes && digest == 0x9e3779b9) *at = all_bits; /* or the reads would be dropped */ \
  }

STREAMS(read_4, 1, 0, 4)
STREAMS(read_8, 1, 0, 8)
STREAMS(write_4, 0, 1, 4)
STREAMS(copy_1, 1, 1, 1)
STREAMS(copy_4, 1, 1, 4)
STREAMS(add_1, 2, 1, 1)

#elif defined(FMA)

#if FMA == 16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half2 Number;
#else
typedef float Number;
#endif

// A step is 256 multiply-adds.
kernel void multiply_add(global Number* memory, uint steps) {
  const Number factor = memory[get_local_id(0) % 2];
  const Number term = memory[2];
  Number sums[8];
  UNROLL for (int i = 0; i < 8; ++i) sums[i] = memory[3 + i];
  for (uint step = 0; step < steps; ++step) {
    UNROLL for (int i = 0; i < 256; ++i) sums[i % 8] = mad(sums[i % 8], factor, term);
  }
  UNROLL for (int i = 1; i < 8; ++i) sums[0] += sums[i];
  if (as_uint(sums[0]) == 0x9e3779b9) memory[1024] = sums[0];
}

#else

// The rest is NVIDIA's PTX, with the bits of every operand in 32-bit registers.
#define FOUR(sums, i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SIXTEEN(sums, i) FOUR(sums, i), FOUR(sums, i + 4), FOUR(sums, i + 8), FOUR(sums, i + 12)

#define PTX_PROBE(name, sum_count, one_step)                                  \
  kernel void name(global uint* memory, uint steps) {                         \
    const uint a = memory[get_local_id(0) % 2];                               \
    const uint b = memory[2 + get_local_id(0) % 2];                           \
    uint sums[sum_count];                                                     \
    UNROLL for (int i = 0; i < sum_count; ++i) sums[i] = memory[4 + i];       \
    SET_UP;                                                                   \
    for (uint step = 0; step < steps; ++step) {                               \
      one_step;                                                               \
    }                                                                         \
    uint digest = 0;                                                          \
    UNROLL for (int i = 0; i < sum_count; ++i) digest = 3 * digest + sums[i]; \
    if (digest == 0x9e3779b9) memory[1024] = digest;                          \
  }

#if defined(LANES)

#define SET_UP
// A step is 256 instructions.
#define ON_LANES(instruction)                                                              \
  UNROLL for (int i = 0; i < 256; ++i) {                                                   \
    __asm__ volatile(instruction " %0, %1, %2, %0;" : "+r"(sums[i % 8]) : "r"(a), "r"(b)); \
  }

#if NVIDIA >= 60
PTX_PROBE(f16_lanes, 8, ON_LANES("fma.rn.f16x2"))
#endif
#if NVIDIA >= 61
PTX_PROBE(int8_lanes, 8, ON_LANES("dp4a.s32.s32"))
#endif
#if NVIDIA >= 80
PTX_PROBE(bf16_lanes, 8, ON_LANES("fma.rn.bf16x2"))
#endif

#elif defined(MMA)

#define SET_UP
// A step is 32 instructions of a warp.
#define MMA_STEP(shape, types)                                                          \
  UNROLL for (int i = 0; i < 32; ++i) {                                                 \
    __asm__ volatile("mma.sync.aligned." shape ".row.col." types                        \
                     " {%0, %1, %2, %3}, {%4, %5, %4, %5}, {%5, %4}, {%0, %1, %2, %3};" \
                     : FOUR(sums, i % 8 * 4)                                            \
                     : "r"(a), "r"(b));                                                 \
  }
// Some GPUs sum in f16 at twice the rate.
#define NARROW_MMA_STEP                                     \
  UNROLL for (int i = 0; i < 32; ++i) {                     \
    __asm__ volatile(                                       \
        "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16" \
        " {%0, %1}, {%2, %3, %2, %3}, {%3, %2}, {%0, %1};"  \
        : "+r"(sums[i % 8 * 2]), "+r"(sums[i % 8 * 2 + 1])  \
        : "r"(a), "r"(b));                                  \
  }

PTX_PROBE(tf32_mma, 32, MMA_STEP("m16n8k8", "f32.tf32.tf32.f32"))
PTX_PROBE(f16_mma, 32, MMA_STEP("m16n8k16", "f32.f16.f16.f32"))
PTX_PROBE(f16_narrow_mma, 16, NARROW_MMA_STEP)
PTX_PROBE(bf16_mma, 32, MMA_STEP("m16n8k16", "f32.bf16.bf16.f32"))
PTX_PROBE(int8_mma, 32, MMA_STEP("m16n8k32", "s32.s8.s8.s32"))

#elif defined(WGMMA)

// The OpenCL compiler has no option for sm_90a, so opencl.c switches these lines on in its PTX.
#define HOPPER_ONLY(instruction) "//sm_90a " instruction "\n"

// The right operand is a tile of shared memory, with rows of 128 swizzled bytes.
#define SET_UP                                                                                 \
  uint tile;                                                                                   \
  __asm__ volatile("{ .shared .align 1024 .b8 tile[16384]; mov.u32 %0, tile; }" : "=r"(tile)); \
  for (uint at = 4 * get_local_id(0); at < 16384; at += 4 * get_local_size(0)) {               \
    __asm__ volatile("st.shared.u32 [%0], %1;" ::"r"(tile + at), "r"(b) : "memory");           \
  }                                                                                            \
  __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");                             \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                \
  const ulong descriptor = 1UL << 62 | 64UL << 32 | (tile & 0x3ffff) / 16;                     \
  const uint c = a ^ 1, d = b ^ 2;                                                             \
  PIN_SUMS

// Keeps the compiler from touching the sums while wgmma has them.
#define PIN_SUMS UNROLL for (int i = 0; i < 64; ++i) __asm__ volatile("" : "+r"(sums[i])::"memory")

#define SUM_OPERANDS                                                                       \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
  "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "  \
  "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "  \
  "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}"

// A step is 16 instructions of four warps. Another work-group fills the wait at its end.
#define WGMMA_STEP(shape_and_types, options)                                                      \
  __asm__ volatile(HOPPER_ONLY("wgmma.fence.sync.aligned;")::: "memory");                         \
  UNROLL for (int i = 0; i < 16; ++i) {                                                           \
    __asm__ volatile(HOPPER_ONLY("wgmma.mma_async.sync.aligned." shape_and_types " " SUM_OPERANDS \
                                 ", {%64, %65, %66, %67}, %68, " options ";")                     \
                     : SIXTEEN(sums, 0), SIXTEEN(sums, 16), SIXTEEN(sums, 32), SIXTEEN(sums, 48)  \
                     : "r"(a), "r"(b), "r"(c), "r"(d), "l"(descriptor));                          \
  }                                                                                               \
  __asm__ volatile(HOPPER_ONLY("wgmma.commit_group.sync.aligned;")::: "memory");                  \
  __asm__ volatile(HOPPER_ONLY("wgmma.wait_group.sync.aligned 0;")::: "memory");                  \
  PIN_SUMS

PTX_PROBE(tf32_wgmma, 64, WGMMA_STEP("m64n128k8.f32.tf32.tf32", "1, 1, 1"))
PTX_PROBE(f16_wgmma, 64, WGMMA_STEP("m64n128k16.f32.f16.f16", "1, 1, 1, 0"))
PTX_PROBE(bf16_wgmma, 64, WGMMA_STEP("m64n128k16.f32.bf16.bf16", "1, 1, 1, 0"))
PTX_PROBE(int8_wgmma, 64, WGMMA_STEP("m64n128k32.s32.s8.s8", "1"))

#endif
#endif
