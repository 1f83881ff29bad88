#include "framework/worker/trampoline.h"

#include <array>
#include <cstdint>

#if defined(__aarch64__) || defined(__x86_64__)

namespace {

// In the order of the assembly below.
#if defined(__aarch64__)
constexpr std::array register_names = {"x19", "x20", "x21", "x22", "x23", "x24", "x25",
                                       "x26", "x27", "x28", "d8",  "d9",  "d10", "d11",
                                       "d12", "d13", "d14", "d15", "x29", "sp"};
#else
constexpr std::array register_names = {"rbx", "r12", "r13", "r14",
                                       "r15", "rbp", "rsp", "the direction flag"};
#endif

using Registers = std::array<uint64_t, register_names.size()>;

// All differ, and none is a likely result or a valid address.
constexpr Registers markers() {
  constexpr uint64_t first = 0xa55a'c3e1'9d27'6b01;
  constexpr uint64_t step = 0x0101'0305'070b'0d11;
  Registers registers = {};
  for (size_t i = 0; i < registers.size(); ++i) registers[i] = first + i * step;
  return registers;
}

}  // namespace

// Globals, since no register can be trusted to point at them after the call. The frame pointer, the
// stack pointer and the flag are given their true values, which the trampoline writes here.
extern "C" {
__attribute__((visibility("hidden"), used)) Registers assay_registers_given = markers();
__attribute__((visibility("hidden"), used)) Registers assay_registers_left = {};
}

#if defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro assay_pairs operation, base, start
    \operation x19, x20, [\base, \start]
    \operation x21, x22, [\base, \start + 16]
    \operation x23, x24, [\base, \start + 32]
    \operation x25, x26, [\base, \start + 48]
    \operation x27, x28, [\base, \start + 64]
    \operation d8, d9, [\base, \start + 80]
    \operation d10, d11, [\base, \start + 96]
    \operation d12, d13, [\base, \start + 112]
    \operation d14, d15, [\base, \start + 128]
  .endm
  .macro assay_record record
    adrp x9, \record
    add x9, x9, :lo12:\record
    mov x10, sp
    stp x29, x10, [x9, 144]
  .endm

  .p2align 2
  .globl assay_trampoline
  .hidden assay_trampoline
  .type assay_trampoline, %function
assay_trampoline:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -160]!
  .cfi_def_cfa_offset 160
  .cfi_offset x29, -160
  .cfi_offset x30, -152
  mov x29, sp
  assay_pairs stp, sp, 16
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
    .cfi_offset x\number, 8 * (\number - 19) - 144
  .endr
  .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    .cfi_offset d\number, 8 * (\number - 8) - 64
  .endr

  assay_record assay_registers_given
  assay_pairs ldp, x9, 0
  blr x3
  assay_record assay_registers_left
  assay_pairs stp, x9, 0

  adrp x9, assay_registers_given + 152
  ldr x10, [x9, :lo12:assay_registers_given + 152]
  mov sp, x10
  assay_pairs ldp, sp, 16
  ldp x29, x30, [sp], 160
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size assay_trampoline, . - assay_trampoline
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .macro assay_push register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
  .endm
  .macro assay_record_direction record
    pushfq
    .cfi_adjust_cfa_offset 8
    pop %r11
    .cfi_adjust_cfa_offset -8
    and $0x400, %r11
    mov %r11, \record + 56(%rip)
  .endm

  .globl assay_trampoline
  .hidden assay_trampoline
  .type assay_trampoline, @function
assay_trampoline:
  .cfi_startproc
  endbr64
  assay_push %rbp
  mov %rsp, %rbp
  .irp register, %rbx, %r12, %r13, %r14, %r15
    assay_push \register
  .endr
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8

  mov assay_registers_given(%rip), %rbx
  .irp number, 12, 13, 14, 15
    mov assay_registers_given + 8 * (\number - 11)(%rip), %r\number
  .endr
  mov %rbp, assay_registers_given + 40(%rip)
  mov %rsp, assay_registers_given + 48(%rip)
  assay_record_direction assay_registers_given
  call *%rcx
  mov %rbx, assay_registers_left(%rip)
  .irp number, 12, 13, 14, 15
    mov %r\number, assay_registers_left + 8 * (\number - 11)(%rip)
  .endr
  mov %rbp, assay_registers_left + 40(%rip)
  mov %rsp, assay_registers_left + 48(%rip)
  mov assay_registers_given + 48(%rip), %rsp
  assay_record_direction assay_registers_left
  cld

  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  .irp register, %r15, %r14, %r13, %r12, %rbx, %rbp
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
  .endr
  ret
  .cfi_endproc
  .size assay_trampoline, . - assay_trampoline
  .popsection
)");
#endif

std::vector<std::string> assay::worker::clobbered_registers() {
  std::vector<std::string> names;
  for (size_t i = 0; i < register_names.size(); ++i) {
    if (assay_registers_left[i] != assay_registers_given[i]) names.emplace_back(register_names[i]);
  }
  return names;
}

#else  // Other processors' registers are not compared.

AssayStatus assay_trampoline(const void* first, const void* second, const void* third,
                             const void* function) {
  using Function = AssayStatus (*)(const void*, const void*, const void*);
  return reinterpret_cast<Function>(function)(first, second, third);
}

std::vector<std::string> assay::worker::clobbered_registers() { return {}; }

#endif
