// What QEMU calls of Capstone, as that library behaves when it is built for no architecture. A
// bundle has it in place of the whole, which takes 6 MiB. Only QEMU's own debugging log would
// disassemble with it, and that then shows each instruction's bytes.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { unsupported_architecture = 2, invalid_handle = 4 };

int cs_open(int architecture, int mode, size_t* handle) { return unsupported_architecture; }

// No handle is ever opened for these.
int cs_option(size_t handle, int option, size_t value) { return invalid_handle; }
int cs_close(size_t* handle) { return invalid_handle; }
void* cs_malloc(size_t handle) { return NULL; }
bool cs_disasm_iter(size_t handle, const uint8_t** code, size_t* size, uint64_t* address,
                    void* instruction) {
  return false;
}
