// The `ulp` and `abs` that cover a kernel's errors.
#pragma once

#include <span>

#include "benchmark/accuracy/cell.h"

namespace assay {

// One of them where that is not much looser than both. 0 stands for a word that is not needed.
// Holes are left out.
ErrorSize least_error_words(std::span<const Cell> cells, const ErrorScale& scale);

// Rounded up to two digits. Where inputs were sampled, the worst may not have been among them.
ErrorSize with_headroom(const ErrorSize& words, bool is_exhaustive);

}  // namespace assay
