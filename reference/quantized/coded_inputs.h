// The values that stress a product of float activations with coded weights.
#pragma once

#include <assay/op.h>

namespace assay {

// Whether the second input holds codes, and the first floats.
bool has_coded_weights(const Signature& signature);

// Input::adjust for a first input that has its depth last, under any weights.
void adjust_activations(Tensor& x, const Signature& signature, Fill fill, Random& random);
// It changes nothing unless the weights are coded.
void adjust_coded_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random);

// The turns of such a product, whose first input has its depth last.
Sums coded_sums(const Signature& signature);

}  // namespace assay
