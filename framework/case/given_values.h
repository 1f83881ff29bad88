// The values that a case line gives for a tensor, inline or in a .npy file.
#pragma once

#include "framework/case/case.h"

namespace assay {

// `text` is what follows the "=". A relative file name starts from `folder`. Throws InputError.
Values read_values(std::string_view text, TensorType type, bool may_be_short,
                   const std::string& folder);

}  // namespace assay
