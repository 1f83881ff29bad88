#pragma once

#include <span>

#include "validation/comparison.h"

namespace assay {

// Whether the check that `actual` has passed would pass a useless output too: all zeros or all NaN
// where that is not the true answer, or another constant where zeros are.
bool is_vacuous(const Comparison& comparison, std::span<const Tensor> actual);

}  // namespace assay
