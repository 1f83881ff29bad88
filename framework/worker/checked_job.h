#pragma once

#include "framework/protocol/messages.h"
#include "framework/worker/kernel_context.h"

namespace assay::worker {

// Reads the job's inputs, makes its runs under the memory checks, and sends their outputs.
void run_checked(const KernelContext& context, const protocol::RunChecked& job);

}  // namespace assay::worker
