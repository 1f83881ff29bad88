#pragma once

#include <vector>

#include "framework/results/results.h"

namespace assay {

// The closing table by op, dtype and backend, and the allowances that kernels took.
void print_validation_summary(const std::vector<Result>& results);

}  // namespace assay
