// Kernels for relu in f32 that leave a register or a floating-point mode changed, and correct ones
// that come close to it. With TRESPASSERS_FLUSH set, loading turns on flush-to-zero, as it does in
// a library that was linked with -ffast-math.
#include <assay/plugin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// name_run is `relu`, after instructions whose effect no compiler knows of.
// clang-format off
#if defined(__aarch64__)
#define JUMP "b"
#define EACH_CLOBBER(X)                                                                            \
  X(x19, "mov x19, 0")                                                                             \
  X(x20, "mov x20, 0") X(x21, "mov x21, 0") X(x22, "mov x22, 0") X(x23, "mov x23, 0")              \
      X(x24, "mov x24, 0") X(x25, "mov x25, 0") X(x26, "mov x26, 0") X(x27, "mov x27, 0") X(       \
          x28, "mov w28, w28") X(x29, "mov x29, 0") X(sp, "sub sp, sp, 32") X(d8, "movi v8.4s, 0") \
          X(d9, "movi v9.4s, 0") X(d10, "movi v10.4s, 0") X(d11, "movi v11.4s, 0")                 \
              X(d12, "movi v12.4s, 0") X(d13, "movi v13.4s, 0") X(d14, "movi v14.4s, 0")           \
                  X(d15, "fmov d15, d14")                                                          \
                      X(right_scratch, "mov v8.d[1], xzr; movi v16.4s, 0; mov x9, 0; mov x17, 0")
enum { flush_to_zero = 1 << 24, toward_zero = 3 << 22 };
static void toggle(uint64_t bits) {
  uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  __asm__ volatile("msr fpcr, %0" : : "r"(control ^ bits));
}
#else
#define JUMP "jmp"
#define EACH_CLOBBER(X)                                                                   \
  X(rbx, "mov %ebx, %ebx")                                                                \
  X(rbp, "xor %ebp, %ebp") X(r12, "mov %r13, %r12") X(r13, "inc %r13") X(r14, "inc %r14") \
      X(r15, "inc %r15") X(rsp, "pop %rax; sub $16, %rsp; push %rax")                     \
          X(direction, "push %rax; call relu; pop %rcx; std; ret")                        \
              X(x87, "push $0x7f; fldcw (%rsp); pop %rax")                                \
                  X(right_scratch, "xor %r11d, %r11d; xorps %xmm8, %xmm8")
enum { flush_to_zero = 1 << 15, toward_zero = 3 << 13 };
static void toggle(uint32_t bits) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() ^ bits); }
#endif
// clang-format on

__attribute__((used)) static AssayStatus relu(void* state, const AssayCall* call) {
  (void)state;
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  for (int64_t i = 0; i < call->outputs[0]->shape[0]; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  return ASSAY_OK;
}

#define DEFINE_RUN(name, instructions)                                                         \
  __attribute__((visibility("hidden"))) AssayStatus name##_run(void*, const AssayCall*);       \
  __asm__(".pushsection .text\n.p2align 2\n.globl " #name "_run\n" #name "_run: " instructions \
          "\n" JUMP " relu\n.popsection");
EACH_CLOBBER(DEFINE_RUN)

__attribute__((constructor)) static void on_load(void) {
  if (getenv("TRESPASSERS_FLUSH") != NULL) toggle(flush_to_zero);
}

// The kernel named after a step leaves flush-to-zero changed there.
static AssayStatus pass_through(const AssayKernel* kernel, const char* step) {
  if (strcmp(kernel->name, step) == 0) toggle(flush_to_zero);
  return ASSAY_OK;
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = (void*)self;
  return call->outputs[0]->rank == 1 ? pass_through(self, "prepare") : ASSAY_UNSUPPORTED;
}

static AssayStatus load(void* state, const AssayCall* call) {
  (void)call;
  return pass_through(state, "load");
}

static AssayStatus run(void* state, const AssayCall* call) {
  pass_through(state, "run");
  return relu(state, call);
}

static AssayStatus store(void* state, const AssayCall* call) {
  (void)call;
  return pass_through(state, "store");
}

static void release(void* state) { pass_through(state, "release"); }

static AssayStatus leaves_rounding(void* state, const AssayCall* call) {
  toggle(toward_zero);
  return relu(state, call);
}

static AssayStatus restores_modes(void* state, const AssayCall* call) {
  toggle(toward_zero | flush_to_zero);
  relu(state, call);
  toggle(toward_zero | flush_to_zero);
  return ASSAY_OK;
}

static AssayStatus raises_flags(void* state, const AssayCall* call) {
  volatile float zero = 0;
  zero = 1 / zero + 0 / zero;
  return relu(state, call);
}

#define KERNEL_ROW(register_name, instructions) \
  {.name = #register_name, .run = register_name##_run},

const AssayPlugin* assay_plugin(void) {
  static AssayKernel kernels[] = {{.name = "prepare"},
                                  {.name = "load", .load = load},
                                  {.name = "run"},
                                  {.name = "store", .store = store},
                                  {.name = "release"},
                                  {.name = "rounding", .run = leaves_rounding},
                                  {.name = "right_restores", .run = restores_modes},
                                  {.name = "right_raises_flags", .run = raises_flags},
                                  EACH_CLOBBER(KERNEL_ROW)};
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    kernels[i].op = "relu";
    kernels[i].dtypes = 1U << ASSAY_F32;
    kernels[i].prepare = prepare;
    kernels[i].release = release;
    if (kernels[i].run == NULL) kernels[i].run = run;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "trespassers", kernel_count, pointers};
  return &plugin;
}
