#pragma once

#include "neon/vector/blocks.h"
#include "neon/vector/rows.h"

namespace assay::neon {

// Writes the values of `count` elements, which are whole blocks of that format, as floats.
void dequantize_blocks(AssayDType format, const std::byte* blocks, const Encoding& to,
                       std::byte* target, int64_t count);

}  // namespace assay::neon
