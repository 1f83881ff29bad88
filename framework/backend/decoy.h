// A kernel for f32 may take it for granted that its weights are f32 too. It would read blocks as
// floats, and fail on a case that it was never meant for. A decoy finds such a kernel: it has
// integers in place of the weights, which no op takes, so a kernel that looks at them declines it.
#pragma once

#include <optional>
#include <string>

#include "framework/case/case.h"
#include "framework/protocol/kernel_info.h"

namespace assay {

struct Decoy {
  Case test_case;               // it is only to be prepared
  std::string why_unsupported;  // for the real case, if the kernel accepts this one
};

// The blocks and packed integers in its mask. They stand for the cases in which an input has them.
DTypeSet named_formats(const KernelInfo& kernel);

// Nothing if all operands have the case's dtype, or one that the kernel names.
std::optional<Decoy> decoy_for(const Case& test_case, const KernelInfo& kernel);

}  // namespace assay
