// Loops of nothing but multiply-adds, each with enough independent sums to hide the latency on
// every pipe. They are in assembly, so that no compiler has to know the instructions.
#include <cpuid.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"

enum { sums = 12 };

// A step does `instructions` for each sum \i. Registers 12 and 13 are scratch, and 14 and 15 hold
// the factors.
#define LOOP(name, start, instructions, finish)                                                \
  static void name(size_t steps, char* memory) {                                               \
    (void)memory;                                                                              \
    __asm__ volatile(start "\n.p2align 6\n1:\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions \
                           "\n.endr\ndec %0\njnz 1b\n" finish                                  \
                     : "+r"(steps)                                                             \
                     :                                                                         \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",   \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");  \
  }
#define SSE_LOOP(name, instructions)                                                         \
  LOOP(name, ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\npxor %%xmm\\i, %%xmm\\i\n.endr", \
       instructions, "")
#define AVX_LOOP(name, instructions) LOOP(name, "vzeroall", instructions, "vzeroupper")
#define ON_256 " %%ymm14, %%ymm15, %%ymm\\i"
#define ON_512 " %%zmm14, %%zmm15, %%zmm\\i"

SSE_LOOP(f32_sse, "movaps %%xmm14, %%xmm12; mulps %%xmm15, %%xmm12; addps %%xmm12, %%xmm\\i")
AVX_LOOP(f32_avx, "vmulps %%ymm14, %%ymm15, %%ymm12; vaddps %%ymm12, %%ymm\\i, %%ymm\\i")
AVX_LOOP(f32_fma, "vfmadd231ps" ON_256)
AVX_LOOP(f32_avx512, "vfmadd231ps" ON_512)
AVX_LOOP(f16_avx512, "vfmadd231ph" ON_512)
AVX_LOOP(bf16_avx512, "vdpbf16ps" ON_512)

// Without VNNI, bytes are multiplied in pairs and then widened, or widened first.
#define BYTE_PAIRS(r)                                                               \
  "vpmaddubsw %%" r "14, %%" r "15, %%" r "12; vpmaddwd %%" r "12, %%" r "15, %%" r \
  "12;"                                                                             \
  "vpaddd %%" r "12, %%" r "\\i, %%" r "\\i"
SSE_LOOP(int8_sse, "movdqa %%xmm14, %%xmm12; pmaddwd %%xmm15, %%xmm12; paddd %%xmm12, %%xmm\\i")
AVX_LOOP(int8_avx2_words, "vpmaddwd %%ymm14, %%ymm15, %%ymm12; vpaddd %%ymm12, %%ymm\\i, %%ymm\\i")
AVX_LOOP(int8_avx2, BYTE_PAIRS("ymm"))
AVX_LOOP(int8_avx512, BYTE_PAIRS("zmm"))
AVX_LOOP(int8_vnni_256, "%{vex%} vpdpbusd" ON_256)
AVX_LOOP(int8_vnni_512, "vpdpbusd" ON_512)

typedef struct {
  uint8_t palette;
  uint8_t reserved[15];
  uint16_t row_bytes[16];
  uint8_t rows[16];
} TileShapes;

static const TileShapes whole_tiles = {.palette = 1,
                                       .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                       .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
enum { tile_sums = 6 };

#define AMX_LOOP(name, instruction)                                                  \
  static void name(size_t steps, char* memory) {                                     \
    (void)memory;                                                                    \
    __asm__ volatile("ldtilecfg %1\n1:\n.irp i,0,1,2,3,4,5\n" instruction            \
                     " %%tmm6, %%tmm7, %%tmm\\i\n.endr\ndec %0\njnz 1b\ntilerelease" \
                     : "+r"(steps)                                                   \
                     : "m"(whole_tiles)                                              \
                     : "cc");                                                        \
  }

AMX_LOOP(bf16_amx, "tdpbf16ps")
AMX_LOOP(int8_amx, "tdpbssd")

// Linux lets a process use the tiles only once it has asked.
static bool may_use_tiles(void) {
  enum { request_permission = 0x1023, tile_data = 18 };
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

typedef struct {
  bool avx_vnni, avx512_bf16, avx512_f16, amx_bf16, amx_int8, amx_f16;
} NewerFeatures;

static bool has_bit(unsigned word, int bit) { return (word >> bit & 1) != 0; }

static NewerFeatures newer_features(void) {
  unsigned first_edx = 0;
  unsigned second_eax = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &first_edx);
  __get_cpuid_count(7, 1, &second_eax, &unused, &unused, &unused);
  const bool avx512 = __builtin_cpu_supports("avx512f");
  const bool tiles = has_bit(first_edx, 24) && may_use_tiles();
  return (NewerFeatures){.avx_vnni = __builtin_cpu_supports("avx2") && has_bit(second_eax, 4),
                         .avx512_bf16 = avx512 && has_bit(second_eax, 5),
                         .avx512_f16 = avx512 && has_bit(first_edx, 23),
                         .amx_bf16 = tiles && has_bit(first_edx, 22),
                         .amx_int8 = tiles && has_bit(first_edx, 25),
                         .amx_f16 = tiles && has_bit(second_eax, 21)};
}

#define ADD_IF(condition, work, ceiling, products_per_step) \
  if (condition) *list++ = (Probe) {                        \
      #work, ceiling, work, (size_t)2 * (products_per_step) \
    }

Probe* list_arithmetic_probes(Probe* list) {
  const NewerFeatures has = newer_features();
  const bool has_avx = __builtin_cpu_supports("avx");
  const bool has_fma = __builtin_cpu_supports("fma");
  const bool has_avx2 = __builtin_cpu_supports("avx2");
  ADD_IF(!has_avx, f32_sse, "f32", sums * 4);
  ADD_IF(has_avx && !has_fma, f32_avx, "f32", sums * 8);
  ADD_IF(has_fma, f32_fma, "f32", sums * 8);
  ADD_IF(__builtin_cpu_supports("avx512f"), f32_avx512, "f32", sums * 16);
  ADD_IF(has.avx512_f16, f16_avx512, "f16", sums * 32);
  ADD_IF(has.avx512_bf16, bf16_avx512, "bf16", sums * 32);
  ADD_IF(!has_avx2, int8_sse, "int8", sums * 8);
  ADD_IF(has_avx2, int8_avx2_words, "int8", sums * 16);
  ADD_IF(has_avx2, int8_avx2, "int8", sums * 32);
  ADD_IF(__builtin_cpu_supports("avx512bw"), int8_avx512, "int8", sums * 64);
  ADD_IF(has.avx_vnni, int8_vnni_256, "int8", sums * 32);
  ADD_IF(__builtin_cpu_supports("avx512vnni"), int8_vnni_512, "int8", sums * 64);
  ADD_IF(has.amx_bf16, bf16_amx, "bf16 matrix", tile_sums * 16 * 16 * 32);
  ADD_IF(has.amx_int8, int8_amx, "int8 matrix", tile_sums * 16 * 16 * 64);
  if (has.amx_f16) *list++ = (Probe){.name = "f16_amx", .ceiling = "f16 matrix"};
  return list;
}
