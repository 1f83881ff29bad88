// The cases that are made for each kernel of a run, beyond those that its suite has for any.
#pragma once

#include <span>

#include "validation/selection.h"

namespace assay {

// For select_cases. It refers to its arguments. A kernel gets `share` of its usual count.
Tailoring tailoring_for(const Selection& selection, std::span<const Backend> backends,
                        const Catalogue& catalogue, int jobs, double share = 1);

}  // namespace assay
