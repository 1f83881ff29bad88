#pragma once

#include <cstdint>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/case/case.h"
#include "framework/protocol/messages.h"

namespace assay {

// A case as a worker is told it.
protocol::CallSpec call_spec(const Case& test_case, size_t kernel, int threads,
                             std::vector<int64_t> tuning);

// How long a worker may be silent. A target that compiles at run time gets longer.
double timeout_for(const KernelInfo& kernel, double timeout_seconds);

}  // namespace assay
