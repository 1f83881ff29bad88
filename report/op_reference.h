// Ops described from their schemas.
#pragma once

#include <string>
#include <vector>

#include "framework/backend/backend.h"

namespace assay {

// For a terminal, with the dtypes that each backend's kernels declare.
std::string op_description(const Op& op, const std::vector<Backend>& backends);
// The page docs/ops.md.
std::string op_reference_page(const std::vector<const Op*>& ops);

// "f32 f16", for a mask like AssayKernel::dtypes.
std::string dtypes_text(uint64_t mask);

}  // namespace assay
