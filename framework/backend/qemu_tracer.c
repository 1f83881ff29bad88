// A QEMU plugin that notes which blocks a guest runs, and tells the guest when it asks.
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "framework/backend/qemu_plugin.h"
#include "framework/protocol/block_tracer.h"

typedef struct Block {
  uint64_t address;
  atomic_bool has_run;
  struct Block* next;  // of those that have run
} Block;

enum { most_ranges = 64 };
static struct {
  uint64_t start, end;
} ignored[most_ranges];
static atomic_int ignored_count;

static Block* _Atomic last_run;

static bool is_watched(uint64_t address) {
  const int count = ignored_count;
  for (int i = 0; i < count; ++i) {
    if (address >= ignored[i].start && address < ignored[i].end) return false;
  }
  return count > 0;
}

static void on_execution(unsigned thread, void* data) {
  Block* const block = data;
  if (atomic_load_explicit(&block->has_run, memory_order_relaxed)) return;
  if (atomic_exchange(&block->has_run, true)) return;
  block->next = last_run;
  while (!atomic_compare_exchange_weak(&last_run, &block->next, block)) continue;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb* translated) {
  const uint64_t address = qemu_plugin_tb_vaddr(translated);
  if (!is_watched(address)) return;
  Block* const block = calloc(1, sizeof *block);
  if (block == NULL) return;
  block->address = address;
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_execution, 0, block);
}

// Only one thread takes blocks, so none can leave the list and return while it looks.
static Block* take_block(void) {
  Block* block = last_run;
  while (block != NULL && !atomic_compare_exchange_weak(&last_run, &block, block->next)) continue;
  return block;
}

static void write_blocks(int descriptor) {
  uint64_t addresses[ASSAY_BLOCKS_AT_A_TIME];
  size_t count = 0;
  while (count < ASSAY_BLOCKS_AT_A_TIME) {
    Block* const block = take_block();
    if (block == NULL) break;
    addresses[count++] = block->address;
    block->has_run = false;
  }
  if (write(descriptor, addresses, count * sizeof addresses[0]) < 0) _exit(1);
}

static void on_syscall(uint64_t id, unsigned thread, int64_t number, uint64_t first,
                       uint64_t second, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
                       uint64_t a7, uint64_t a8) {
  if (number == ASSAY_TAKE_BLOCKS_SYSCALL) write_blocks((int)first);
  if (number == ASSAY_IGNORE_CODE_SYSCALL && ignored_count < most_ranges) {
    ignored[ignored_count].start = first;
    ignored[ignored_count].end = second;
    ++ignored_count;
  }
}

__attribute__((visibility("default"))) int qemu_plugin_install(uint64_t id, const void* info,
                                                               int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  return 0;
}
