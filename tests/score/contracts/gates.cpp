// rounds=gate: an activation composed of two ops, with a tensor in between.
#include <algorithm>
#include <numbers>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"
#include "tests/score/contracts/rounding.h"

namespace score::contracts {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float hard_sigmoid(float x) { return std::clamp(x + 3, 0.0F, 6.0F) / 6; }
float normal_cdf(float x) { return 0.5F * (1 + std::erf(x / std::numbers::sqrt2_v<float>)); }
float normal_cdf_by_tanh(float x) {
  return 0.5F * (1 + std::tanh(0.7978845608F * (x + 0.044715F * x * x * x)));
}

Run gated(float (*gate)(float), Rounding rounding) {
  return mapping([=](float x) { return x * rounding(gate(x)); });
}

Run gelu(Rounding rounding) {
  return [rounding](const Call& call) {
    gated(call.word("approximate") == "tanh" ? normal_cdf_by_tanh : normal_cdf, rounding)(call);
  };
}

}  // namespace

void add_gates(DeclaredKernels& kernels) {
  const std::string word = "rounds=gate";
  kernels.correct({"stored_gate", "silu", f16, word}, gated(sigmoid, to_f16));
  kernels.correct({"stored_gate", "gelu", bf16, word}, gelu(to_bf16));
  kernels.correct({"stored_gate", "hard_swish", f16, word}, gated(hard_sigmoid, to_f16));
  kernels.faulty({"too_coarse.gate_of_9_bits", "silu", f16, word}, gated(sigmoid, to_9_bits));
  kernels.faulty({"too_coarse.truncated_gate", "gelu", bf16, word}, gelu(to_bf16_truncated));
}

}  // namespace score::contracts
