#pragma once

#include <assay/op.h>

namespace assay {

// Input::adjust for the bias of a layer, whose first inputs are x and w.
void adjust_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random);

}  // namespace assay
