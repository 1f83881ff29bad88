// Calls a function with known values in the callee-saved registers, and notes what it leaves there.
#pragma once

#include <assay/plugin.h>

#include <string>
#include <vector>

// The caller gets its own registers back in any case. Exceptions and backtraces pass through.
extern "C" __attribute__((visibility("hidden"))) AssayStatus assay_trampoline(const void* first,
                                                                              const void* second,
                                                                              const void* third,
                                                                              const void* function);

namespace assay::worker {

// The names of those that the last such call did not restore.
std::vector<std::string> clobbered_registers();

}  // namespace assay::worker
