// Shared by the worker and the QEMU plugin that traces blocks, which is C.
#pragma once

// No kernel has these system calls.
enum {
  // Code between the two arguments is the worker's own. After the first such call, the plugin
  // watches all other code that is translated.
  ASSAY_IGNORE_CODE_SYSCALL = 0xA55B,
  // The plugin writes the addresses of blocks that have run, 8 bytes each, to the file descriptor
  // that is the argument, and forgets them.
  ASSAY_TAKE_BLOCKS_SYSCALL = 0xA55C
};

// The most that one call writes, which fit in any pipe.
enum { ASSAY_BLOCKS_AT_A_TIME = 512 };
