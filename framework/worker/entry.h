#pragma once

#include <span>

#include "framework/worker/interpreter.h"

namespace assay::worker {

// Serves assay over the standard streams, or with `--replay FILE` a recording, and gives the exit
// status. The interpreter is null unless the worker runs inside one.
int run_worker(std::span<const char* const> arguments, Interpreter* interpreter);

}  // namespace assay::worker
