// Edits that need no knowledge of a kernel. They favour boundaries.
#pragma once

#include <optional>
#include <span>

#include "validation/fuzzing/knob.h"

namespace assay {

// `size` is one of the case's `sizes`.
Knob with_random_size(const Knob& size, std::span<const Knob> sizes, Random& random);

// Of its inputs, shapes, parameters or quantization. Nothing if the op refuses the result.
std::optional<Case> with_random_edit(const Case& test_case, const Catalogue& catalogue,
                                     Random& random);

}  // namespace assay
