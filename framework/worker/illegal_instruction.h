#pragma once

#include <ucontext.h>

#include <span>

namespace assay::worker {

// Writes which instruction raised SIGILL, the likely reason, and where it would run; or nothing
// where there is no telling. A signal handler may call it.
void describe_illegal_instruction(const mcontext_t& registers, std::span<char> text);

}  // namespace assay::worker
