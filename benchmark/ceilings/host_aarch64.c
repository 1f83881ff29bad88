// Loops of nothing but multiply-adds, each with enough independent sums to hide the latency on
// every pipe. They are in assembly, so that no compiler has to know the instructions.
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "host.h"

enum { sums = 24 };

#define EACH_SUM ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"

// A step does `instruction` for each sum \i. Registers 30 and 31 hold the factors.
#define LOOP(name, start, instruction)                                                          \
  static void name(size_t steps, char* memory) {                                                \
    (void)memory;                                                                               \
    __asm__ volatile(".arch armv8.2-a+fp16+dotprod+i8mm+bf16+sve\n" EACH_SUM                    \
                     ",30,31\nmovi v\\i\\().16b, 0\n.endr\n" start "\n1:\n" EACH_SUM            \
                     "\n" instruction "\n.endr\nsubs %0, %0, 1\nb.ne 1b"                        \
                     : "+r"(steps)                                                              \
                     :                                                                          \
                     : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", \
                       "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20",    \
                       "v21", "v22", "v23", "v30", "v31");                                      \
  }
#define NEON_LOOP(name, instruction, sum, factor) \
  LOOP(name, "", instruction " v\\i\\()." sum ", v30." factor ", v31." factor)
#define SVE_LOOP(name, instruction, sum, factor) \
  LOOP(name, "ptrue p0.b", instruction " z\\i\\()." sum ", z30." factor ", z31." factor)

NEON_LOOP(f32_fmla, "fmla", "4s", "4s")
NEON_LOOP(f16_fmla, "fmla", "8h", "8h")
NEON_LOOP(bf16_dot, "bfdot", "4s", "8h")
NEON_LOOP(bf16_mmla, "bfmmla", "4s", "8h")
NEON_LOOP(int8_mlal, "smlal", "8h", "8b")
NEON_LOOP(int8_dot, "sdot", "4s", "16b")
NEON_LOOP(int8_mmla, "smmla", "4s", "16b")
SVE_LOOP(f32_sve, "fmla", "s, p0/m", "s")
SVE_LOOP(f16_sve, "fmla", "h, p0/m", "h")
SVE_LOOP(bf16_sve_mmla, "bfmmla", "s", "h")
SVE_LOOP(int8_sve_dot, "sdot", "s", "b")
SVE_LOOP(int8_sve_mmla, "smmla", "s", "b")

// The bits of AT_HWCAP and AT_HWCAP2, which older C libraries do not all name.
enum { fp16_bit = 10, dotprod_bit = 20, sve_bit = 22 };
enum { sve_i8mm_bit = 9, sve_bf16_bit = 12, i8mm_bit = 13, bf16_bit = 14, sme_bit = 23 };

static bool has(unsigned long word, int bit) { return (getauxval(word) >> bit & 1) != 0; }

#define ADD_IF(condition, work, ceiling, products_per_sum)      \
  if (condition) *list++ = (Probe) {                            \
      #work, ceiling, work, (size_t)2 * sums*(products_per_sum) \
    }

Probe* list_arithmetic_probes(Probe* list) {
  ADD_IF(true, f32_fmla, "f32", 4);
  ADD_IF(has(AT_HWCAP, fp16_bit), f16_fmla, "f16", 8);
  ADD_IF(has(AT_HWCAP2, bf16_bit), bf16_dot, "bf16", 8);
  ADD_IF(has(AT_HWCAP2, bf16_bit), bf16_mmla, "bf16", 16);
  ADD_IF(true, int8_mlal, "int8", 8);
  ADD_IF(has(AT_HWCAP, dotprod_bit), int8_dot, "int8", 16);
  ADD_IF(has(AT_HWCAP2, i8mm_bit), int8_mmla, "int8", 32);
  if (has(AT_HWCAP, sve_bit)) {
    const size_t vector_bytes = (size_t)prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK;
    ADD_IF(true, f32_sve, "f32", vector_bytes / 4);
    ADD_IF(true, f16_sve, "f16", vector_bytes / 2);
    ADD_IF(has(AT_HWCAP2, sve_bf16_bit), bf16_sve_mmla, "bf16", vector_bytes);
    ADD_IF(true, int8_sve_dot, "int8", vector_bytes);
    ADD_IF(has(AT_HWCAP2, sve_i8mm_bit), int8_sve_mmla, "int8", 2 * vector_bytes);
  }
  if (has(AT_HWCAP2, sme_bit)) {
    *list++ = (Probe){.name = "f32_sme", .ceiling = "f32 matrix"};
    *list++ = (Probe){.name = "f16_sme", .ceiling = "f16 matrix"};
    *list++ = (Probe){.name = "bf16_sme", .ceiling = "bf16 matrix"};
    *list++ = (Probe){.name = "int8_sme", .ceiling = "int8 matrix"};
  }
  return list;
}
