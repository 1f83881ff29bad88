#pragma once

#include "framework/backend/child_process.h"
#include "framework/backend/machine.h"

namespace assay {

// Throws InputError if it should be here, and is not.
std::string worker_path(const Machine& machine);

// The command that starts a worker. Throws InputError, naming the package, if something that it
// needs is missing.
ProcessCommand worker_command(const Machine& machine);

}  // namespace assay
