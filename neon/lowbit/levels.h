// Bricks of codes, unpacked to a byte for each weight.
#pragma once

#include "neon/lowbit/spread_bricks.h"

namespace assay::neon {

enum class LevelForm : uint8_t {
  plain,
  amplified,  // times 2^gain_bits_of(packing)
  paired,     // and with vectors of 2 columns that are 8 deep: the operand of an SMMLA
};

using Unpack = void (*)(const std::byte* codes, int64_t bricks, const int8_t* table,
                        std::byte* levels);

// Null where the codes have that form already.
Unpack unpacker_for(Packing packing, LevelForm form);

}  // namespace assay::neon
