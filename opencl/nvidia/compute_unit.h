// What the work-groups on one of NVIDIA's compute units have to share.
#pragma once

#include <algorithm>
#include <cstdint>

namespace assay::opencl {

inline constexpr int64_t unit_registers = 1 << 16;
inline constexpr int64_t most_item_registers = 255;

// On Hopper. The driver keeps some for each group.
inline constexpr int64_t unit_shared_bytes = 228 << 10;
inline constexpr int64_t most_group_shared_bytes = 226 << 10;

// Of each work-item, if so many are to run on a unit at once. They are given out in eights.
constexpr int64_t registers_for(int64_t items) {
  return std::min(unit_registers / items / 8 * 8, most_item_registers);
}

}  // namespace assay::opencl
