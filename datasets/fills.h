// The values of a case's inputs.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/case/case.h"

namespace assay {

// The op's patterns that mean something for this case's dtypes.
std::vector<Fill> suitable_fills(const Case& test_case);

// They depend only on the case and the seed (the case's own, if it has one). Each further `draw`
// has new values in the inputs that are filled and not constant.
std::vector<Tensor> make_inputs(const Case& test_case, uint64_t seed, int draw = 0);

// Gives each quantized output that has none a quantization that suits its values. It is the same
// under every seed, so that it can be part of the case's identity.
void fit_outputs(Case& test_case);
inline Case fitted_copy(Case test_case) {
  fit_outputs(test_case);
  return test_case;
}

}  // namespace assay
