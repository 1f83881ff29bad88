// For the one C file of a QEMU plugin.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Distributions ship no qemu-plugin.h, so the little that is needed of it is declared here.
struct qemu_plugin_tb;
typedef void TranslationCallback(uint64_t id, struct qemu_plugin_tb* block);
typedef void ExecutionCallback(unsigned thread, void* data);
typedef void SyscallCallback(uint64_t id, unsigned thread, int64_t number, uint64_t first, uint64_t,
                             uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, TranslationCallback* callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb* block, ExecutionCallback* callback,
                                          int flags, void* data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, SyscallCallback* callback);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb* block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb* block);

// QEMU 9 dropped version 1 of its plugin interface, and earlier ones know no other. It reads this
// once the plugin is loaded, and version 2 is the first with scoreboards.
__attribute__((visibility("default"))) int qemu_plugin_version = 1;
__attribute__((weak)) void* qemu_plugin_scoreboard_new(size_t element_size);

__attribute__((constructor)) static void choose_version(void) {
  if (qemu_plugin_scoreboard_new != NULL) qemu_plugin_version = 2;
}
