// A kernel's outputs against the oracle's answers, on all cores.
#pragma once

#include <span>

#include "validation/answers.h"
#include "validation/element.h"
#include "validation/verdict.h"

namespace assay {

struct Comparison {
  const Case& test_case;
  std::span<const Tensor> inputs;
  Tolerance tolerance;
  Answers& answers;
  // If set, the answers for the inputs with their subnormals flushed, which are right too.
  Answers* flushed = nullptr;
};

// A pass or a fail, with all of a Verdict but `vacuous` and `evidence`.
Verdict compare(const Comparison& comparison, std::span<const Tensor> actual);

}  // namespace assay
