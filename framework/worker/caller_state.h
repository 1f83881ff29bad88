// What a kernel's functions must leave as they found it: the callee-saved registers, and the
// floating-point modes.
#pragma once

#include <assay/plugin.h>

#include <string>

namespace assay::worker {

// Any function of an AssayKernel. Each takes up to three pointers.
struct KernelCall {
  const void* function;
  const void* first = nullptr;
  const void* second = nullptr;
  const void* third = nullptr;
};

struct KernelReturn {
  AssayStatus status;    // meaningless if the function returns nothing
  std::string trespass;  // "did not restore the callee-saved d8"; empty if there is none
};

// Makes the call, and then puts back what it has changed. A driver may set modes of its own on the
// calling thread, so those are compared only for a host kernel. For one thread at a time.
KernelReturn call_watched(const KernelCall& call, AssayTarget target);

}  // namespace assay::worker
