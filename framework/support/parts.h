#pragma once

#include <cstdint>

namespace assay {

// How many parts of that length it takes to hold `size`. The last may be short.
constexpr int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

}  // namespace assay
