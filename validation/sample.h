#pragma once

#include <cstdint>
#include <vector>

#include "framework/case/case.h"

namespace assay {

// The rising flat indices at which an output is checked: all of them, unless the oracle would
// take too long. Then they are the tensor's ends, its edges and seeded runs.
std::vector<int64_t> checked_indices(const Case& test_case, size_t output, uint64_t seed);

}  // namespace assay
