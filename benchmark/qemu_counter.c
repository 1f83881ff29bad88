// A QEMU plugin that counts a guest's instructions, and tells the guest when it asks.
#include <stdint.h>
#include <unistd.h>

#include "framework/backend/qemu_plugin.h"
#include "framework/protocol/instruction_counter.h"

// A cache line for each thread, so that counting needs no atomics.
enum { most_threads = 1024 };
static struct {
  _Alignas(64) volatile uint64_t count;
} threads[most_threads];

static void on_execution(unsigned thread, void* instructions) {
  threads[thread % most_threads].count += (uintptr_t)instructions;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, 0,
                                       (void*)qemu_plugin_tb_n_insns(block));
}

static void on_syscall(uint64_t id, unsigned thread, int64_t number, uint64_t descriptor,
                       uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7,
                       uint64_t a8) {
  if (number != ASSAY_COUNTER_SYSCALL) return;
  uint64_t total = 0;
  for (int i = 0; i < most_threads; ++i) total += threads[i].count;
  if (write((int)descriptor, &total, sizeof total) != sizeof total) _exit(1);
}

__attribute__((visibility("default"))) int qemu_plugin_install(uint64_t id, const void* info,
                                                               int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  return 0;
}
