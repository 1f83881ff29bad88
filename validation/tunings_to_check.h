#pragma once

#include <vector>

#include "framework/backend/tuning.h"

namespace assay {

// Tunings other than the defaults, in which each two values of any two tunables meet. Those that
// change one value come first. Where all combinations are few and need no compiler, they are all.
const std::vector<Tuning>& tunings_to_check(const KernelInfo& kernel);

}  // namespace assay
