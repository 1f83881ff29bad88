#pragma once

#include "framework/case/case.h"
#include "validation/verdict.h"

namespace assay {

// Checks the oracle against a case's `expect=` values.
Verdict check_goldens(const Case& fitted, uint64_t seed);

}  // namespace assay
