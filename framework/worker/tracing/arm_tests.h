// QEMU shows no operands of comparisons, but their constants are in the instructions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace assay::worker {

// For each test against a constant in the aarch64 code up to the first branch, a value that a small
// number would not pass for: the constant of an equality, or the first value past a limit.
std::vector<int64_t> values_tested_by(std::span<const uint32_t> code);

}  // namespace assay::worker
