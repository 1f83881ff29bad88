// What is checked of a case whose oracle would take too long over all of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/case/case.h"

namespace assay {

// Consecutive elements of an output.
struct Stretch {
  size_t output = 0;
  int64_t first = 0;
  int64_t length = 0;
};

// In rising order: each output's ends, its edges and seeded runs, and the elements of `actual`,
// all of which is scanned, that look unwritten or are not finite.
std::vector<Stretch> sample_of(const Case& test_case, std::span<const Tensor> actual,
                               uint64_t seed);

// Whether an element has the bits that an output is filled with before some run.
bool holds_poison(const Tensor& output, int64_t index);

}  // namespace assay
