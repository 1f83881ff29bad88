// A kernel's outputs against the oracle's answers, on all cores.
#pragma once

#include <span>
#include <vector>

#include "validation/answers.h"
#include "validation/element.h"
#include "validation/verdict.h"

namespace assay {

struct Comparison {
  const Case& test_case;
  std::span<const Tensor> inputs;
  Tolerance tolerance;
  Answers& answers;
  // Those for other forms of the inputs. Each element is held to the answer that it fits best.
  std::vector<Answers*> alternatives = {};
  // A value between an answer and an alternative is right too, as where only some subnormal inputs
  // are flushed.
  bool accepts_between = false;
};

// A pass or a fail, with all of a Verdict but `vacuous` and `evidence`.
Verdict compare(const Comparison& comparison, std::span<const Tensor> actual);

}  // namespace assay
