#pragma once

#include <cstdint>
#include <optional>

namespace assay {

// What a user can say of the generated part of a suite.
struct Generation {
  uint64_t seed = 1;
  // Cases for each kernel and dtype. If unset, that depends on how costly the kernel is to run.
  std::optional<int64_t> count = {};
};

}  // namespace assay
