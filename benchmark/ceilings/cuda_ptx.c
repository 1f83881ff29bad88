#include "cuda_ptx.h"

#include <stdio.h>
#include <string.h>

// Each block of threads takes one block of each stream, in which a thread has so many vectors.
typedef struct {
  const char* name;
  int reads;
  int writes;
  int vectors;
} Traffic;

static const Traffic traffics[] = {
    {"read_4", 1, 0, 4}, {"read_8", 1, 0, 8}, {"write_4", 0, 1, 4},
    {"copy_1", 1, 1, 1}, {"copy_4", 1, 1, 4}, {"add_1", 2, 1, 1},
};

typedef struct {
  const char* name;
  const char* target;  // the oldest that has the instruction
  const char* instruction;
  int width;             // the registers of its sum
  const char* operands;  // after the result; $ is the sum
} Arithmetic;

#define MMA "mma.sync.aligned."
#define MMA_OPERANDS "{a, b, a, b}, {b, a}, $"
#define WGMMA "wgmma.mma_async.sync.aligned."
#define WGMMA_OPERANDS "{a, b, c, d}, descriptor, "

static const Arithmetic arithmetics[] = {
    {"f32_fma", "sm_50", "fma.rn.f32", 1, "$, a, b"},
    {"f16_lanes", "sm_60", "fma.rn.f16x2", 1, "a, b, $"},
    {"bf16_lanes", "sm_80", "fma.rn.bf16x2", 1, "a, b, $"},
    {"int8_lanes", "sm_61", "dp4a.s32.s32", 1, "a, b, $"},
    {"tf32_mma", "sm_80", MMA "m16n8k8.row.col.f32.tf32.tf32.f32", 4, MMA_OPERANDS},
    {"f16_mma", "sm_80", MMA "m16n8k16.row.col.f32.f16.f16.f32", 4, MMA_OPERANDS},
    {"f16_narrow_mma", "sm_80", MMA "m16n8k16.row.col.f16.f16.f16.f16", 2, MMA_OPERANDS},
    {"bf16_mma", "sm_80", MMA "m16n8k16.row.col.f32.bf16.bf16.f32", 4, MMA_OPERANDS},
    {"int8_mma", "sm_80", MMA "m16n8k32.row.col.s32.s8.s8.s32", 4, MMA_OPERANDS},
    {"tf32_wgmma", "sm_90a", WGMMA "m64n128k8.f32.tf32.tf32", 64, WGMMA_OPERANDS "1, 1, 1"},
    {"f16_wgmma", "sm_90a", WGMMA "m64n128k16.f32.f16.f16", 64, WGMMA_OPERANDS "1, 1, 1, 0"},
    {"bf16_wgmma", "sm_90a", WGMMA "m64n128k16.f32.bf16.bf16", 64, WGMMA_OPERANDS "1, 1, 1, 0"},
    {"int8_wgmma", "sm_90a", WGMMA "m64n128k32.s32.s8.s8", 64, WGMMA_OPERANDS "1"},
};

enum { vector_bytes = 16, tile_bytes = 16384 };

static void begin_kernel(FILE* ptx, const char* version, const char* target) {
  fprintf(ptx,
          ".version %s\n"
          ".target %s\n"
          ".address_size 64\n"
          ".visible .entry probe(.param .u64 memory, .param .u32 count, .param .u32 first_block)\n"
          ".maxntid %d, 1, 1 {\n"
          ".reg .pred p;\n"
          ".reg .b32 thread, n, digest, v<64>;\n"
          ".reg .b64 at;\n"
          "mov.u32 thread, %%tid.x;\n"
          "ld.param.u32 n, [count];\n"
          "ld.param.u64 at, [memory];\n"
          "cvta.to.global.u64 at, at;\n",
          version, target, full_group);
}

// A store that hardly ever happens, but without which the work on these registers would be dropped.
static void keep_registers(FILE* ptx, int count) {
  fputs("mov.u32 digest, 0;\n", ptx);
  for (int i = 0; i < count; ++i) fprintf(ptx, "mad.lo.u32 digest, digest, 3, v%d;\n", i);
  fputs("setp.eq.u32 p, digest, 0x9e3779b9;\n@p st.global.u32 [at], digest;\n", ptx);
}

static void write_registers(FILE* ptx, int first, int count) {
  if (count > 1) fputc('{', ptx);
  for (int i = 0; i < count; ++i) fprintf(ptx, "%sv%d", i == 0 ? "" : ", ", first + i);
  if (count > 1) fputc('}', ptx);
}

static void add_vector(FILE* ptx, int vector) {
  fprintf(ptx, "ld.global.v4.u32 {t0, t1, t2, t3}, [at + %d];\n",
          vector * full_group * vector_bytes);
  for (int lane = 0; lane < 4; ++lane) {
    const int value = 4 * vector + lane;
    fprintf(ptx, "add.u32 v%d, v%d, t%d;\n", value, value, lane);
  }
}

static void store_vector(FILE* ptx, int vector) {
  fprintf(ptx, "st.global.v4.u32 [at + %d], ", vector * full_group * vector_bytes);
  write_registers(ptx, 4 * vector, 4);
  fputs(";\n", ptx);
}

static void write_traffic(FILE* ptx, const Traffic* traffic) {
  const int block_bytes = traffic->vectors * full_group * vector_bytes;
  begin_kernel(ptx, "7.0", "sm_50");
  fprintf(ptx,
          ".reg .b32 block, first, t<4>;\n"
          "ld.param.u32 first, [first_block];\n"
          "mov.u32 block, %%ctaid.x;\n"
          "add.u32 block, block, first;\n"
          "rem.u32 block, block, n;\n"
          "mad.wide.u32 at, block, %d, at;\n"
          "mad.wide.u32 at, thread, %d, at;\n",
          block_bytes, vector_bytes);
  for (int i = 0; i < 4 * traffic->vectors; ++i) fprintf(ptx, "mov.u32 v%d, block;\n", i);
  for (int stream = 0; stream < traffic->reads + traffic->writes; ++stream) {
    if (stream > 0) fprintf(ptx, "mad.wide.u32 at, n, %d, at;\n", block_bytes);
    for (int vector = 0; vector < traffic->vectors; ++vector) {
      if (stream < traffic->reads) {
        add_vector(ptx, vector);
      } else {
        store_vector(ptx, vector);
      }
    }
  }
  if (traffic->writes == 0) keep_registers(ptx, 4 * traffic->vectors);
  fputs("}\n", ptx);
}

static void load_operands(FILE* ptx, int sum_registers) {
  fputs(
      ".reg .b32 a, b, parity;\n"
      ".reg .b64 own;\n"
      "and.b32 parity, thread, 1;\n"
      "mad.wide.u32 own, parity, 4, at;\n"
      "ld.global.b32 a, [own];\n"
      "ld.global.b32 b, [own + 8];\n",
      ptx);
  for (int i = 0; i < sum_registers; ++i) {
    fprintf(ptx, "ld.global.b32 v%d, [at + %d];\n", i, 16 + 4 * i);
  }
}

// The right operand of wgmma is a tile of shared memory, with rows of 128 swizzled bytes.
static void set_up_tile(FILE* ptx) {
  fprintf(ptx,
          ".shared .align 1024 .b8 tile[%d];\n"
          ".reg .b32 c, d, start, word;\n"
          ".reg .b64 descriptor;\n"
          "xor.b32 c, a, 1;\n"
          "xor.b32 d, b, 2;\n"
          "mov.u32 start, tile;\n"
          "mad.lo.u32 word, thread, 4, start;\n",
          tile_bytes);
  for (int offset = 0; offset < tile_bytes; offset += 4 * full_group) {
    fprintf(ptx, "st.shared.b32 [word + %d], b;\n", offset);
  }
  const unsigned long long swizzle = 1ULL << 62;
  const unsigned long long stride_of_8_rows = 64ULL << 32;
  fprintf(ptx,
          "fence.proxy.async.shared::cta;\n"
          "bar.sync 0;\n"
          "bfe.u32 start, start, 4, 14;\n"
          "cvt.u64.u32 descriptor, start;\n"
          "or.b64 descriptor, descriptor, %#llx;\n",
          swizzle | stride_of_8_rows);
}

static void write_instruction(FILE* ptx, const Arithmetic* arithmetic, int sum) {
  fprintf(ptx, "%s ", arithmetic->instruction);
  write_registers(ptx, sum * arithmetic->width, arithmetic->width);
  fputs(", ", ptx);
  for (const char* letter = arithmetic->operands; *letter != 0; ++letter) {
    if (*letter == '$') {
      write_registers(ptx, sum * arithmetic->width, arithmetic->width);
    } else {
      fputc(*letter, ptx);
    }
  }
  fputs(";\n", ptx);
}

// These agree with the sizes of steps in gpu_probes.c.
static int instructions_in_a_step(Program program) {
  if (program == wgmma) return 16;
  return program == mma ? 32 : 256;
}

static void write_arithmetic(FILE* ptx, const Arithmetic* arithmetic, Program program) {
  // Independent sums hide an instruction's latency. For wgmma, other warps do.
  const int sums = program == wgmma ? 1 : 8;
  begin_kernel(ptx, program == wgmma ? "8.0" : "7.0", arithmetic->target);
  load_operands(ptx, sums * arithmetic->width);
  if (program == wgmma) set_up_tile(ptx);
  fputs("step:\n.pragma \"nounroll\";\n", ptx);
  if (program == wgmma) fputs("wgmma.fence.sync.aligned;\n", ptx);
  for (int i = 0; i < instructions_in_a_step(program); ++i) {
    write_instruction(ptx, arithmetic, i % sums);
  }
  if (program == wgmma) {
    fputs("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n", ptx);
  }
  fputs("sub.u32 n, n, 1;\nsetp.gt.s32 p, n, 0;\n@p bra.uni step;\n", ptx);
  keep_registers(ptx, sums * arithmetic->width);
  fputs("}\n", ptx);
}

static const Traffic* find_traffic(const char* name) {
  for (size_t i = 0; i < sizeof traffics / sizeof traffics[0]; ++i) {
    if (strcmp(traffics[i].name, name) == 0) return &traffics[i];
  }
  return NULL;
}

static const Arithmetic* find_arithmetic(const char* name) {
  for (size_t i = 0; i < sizeof arithmetics / sizeof arithmetics[0]; ++i) {
    if (strcmp(arithmetics[i].name, name) == 0) return &arithmetics[i];
  }
  return NULL;
}

char* ptx_of(const Probe* probe) {
  const Traffic* const traffic = find_traffic(probe->name);
  const Arithmetic* const arithmetic = find_arithmetic(probe->name);
  if (traffic == NULL && arithmetic == NULL) return NULL;
  char* text = NULL;
  size_t size = 0;
  FILE* const ptx = open_memstream(&text, &size);
  if (ptx == NULL) return NULL;
  if (traffic != NULL) {
    write_traffic(ptx, traffic);
  } else {
    write_arithmetic(ptx, arithmetic, probe->program);
  }
  fclose(ptx);
  return text;
}
