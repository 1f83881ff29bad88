// Which cases a kernel's prepare step gets to see, by what the kernel declares.
#pragma once

#include "framework/case/case.h"
#include "framework/protocol/kernel_info.h"

namespace assay {

// Only a kernel with ASSAY_WITHOUT_WEIGHT is offered such a case.
bool lacks_usual_weight(const Case& test_case);
// Blocks, packed integers or 8-bit floats, or an operand of another dtype than the case's, where
// the op can do without.
bool has_unusual_dtypes(const Case& test_case);
bool is_offered(const Case& test_case, const KernelInfo& kernel);
// Those of the cases that it may be offered.
DTypeSet case_dtypes(const KernelInfo& kernel, const Op& op);

}  // namespace assay
