// How heavy a case is, and how the fuzzer makes it lighter or heavier.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/case/case_line.h"

namespace assay {

// A weight of 1 is that of the largest cheap case: this many bytes, or this many operations.
inline constexpr double unit_bytes = 4e5;
inline constexpr double unit_flops = 2e6;

double weight_of(const Case& test_case);

// The most that the case of this number may weigh. It rises from 1.
double weight_cap(uint64_t number);

// Makes sizes small until the case weighs at most `weight`, or as near to that as it gets. Sizes
// with one of the `spared` values stay.
Case lightened(Case test_case, double weight, const std::vector<int64_t>& spared,
               const Catalogue& catalogue, Random& random);
// Makes up to three sizes large, so that the case comes near `weight` and does not pass it.
Case enlarged(Case test_case, double weight, const std::vector<int64_t>& spared,
              const Catalogue& catalogue, Random& random);

// Rounds down to a multiple of the largest power of two, up to 64, that divides `model`. A narrow
// kernel that took the one is then likely to take the other.
int64_t aligned_like(int64_t size, int64_t model);

}  // namespace assay
