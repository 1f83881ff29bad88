#pragma once

#include <span>

#include "report/replacement.h"

namespace assay {

// Gives the merged context all that the parts leave open, and that later ones have not done.
void carry_gaps(std::span<const Part> parts, const Replacement& replacement, RunContext& merged);

}  // namespace assay
