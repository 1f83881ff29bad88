#pragma once

#include <span>
#include <vector>

#include "framework/case/case_line.h"

namespace assay {

// Draws new valid cases. It starts from a known case, edits its shapes, parameters and
// quantization by the op's schema with a bias to boundaries, and keeps what the op accepts.
class Fuzzer {
 public:
  // There must be at least one starting point. They and the catalogue must outlive this.
  Fuzzer(std::span<const Case* const> starting_points, const Catalogue& catalogue, uint64_t seed);

  // The case depends only on the seed and the number. Ops take turns.
  Case draw(uint64_t number) const;

 private:
  std::vector<std::vector<const Case*>> by_op_;
  const Catalogue& catalogue_;
  uint64_t seed_;
};

}  // namespace assay
