// The smooth activations, and the gates that they and other ops are made of.
#pragma once

#include <assay/op.h>

namespace assay {

// 1 / (1 + exp(-x)).
Bounded sigmoid_gate(double x, const Call& call);
// The factors of x in gelu, and in its approximation.
Bounded erf_gate(double x, const Call& call);
Bounded tanh_gate(double x, const Call& call);
// x times a gate in [0, 1].
Bounded times_gate(double x, const Bounded& gate, const Call& call);

}  // namespace assay
