// The gated unit of a feed-forward layer: an activation of one projection, times another.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/elementwise/activations.h"
#include "reference/families.h"

namespace assay {
namespace {

using Activation = std::function<Bounded(double x)>;

Bounded scaled_silu(double x, double alpha, const Call& call) {
  Bounded gate = sigmoid_gate(alpha * x, call);
  if (alpha != 1 && std::isfinite(x)) {
    constexpr double alpha_and_product_error = 2;
    const double slope = gate.value * (1 - gate.value);
    gate.bound += slope * rounded(alpha * x, alpha_and_product_error, call.arithmetic).bound;
  }
  return times_gate(x, gate, call);
}

Activation activation_of(const Call& call) {
  const std::string& name = call.params.word("activation");
  if (name == "relu") return [](double x) { return Bounded{x < 0 ? 0 : x}; };
  if (name == "sigmoid") return [call](double x) { return sigmoid_gate(x, call); };
  if (name == "gelu") return [call](double x) { return times_gate(x, erf_gate(x, call), call); };
  if (name == "gelu_tanh") {
    return [call](double x) { return times_gate(x, tanh_gate(x, call), call); };
  }
  return
      [call, alpha = call.params.real("alpha")](double x) { return scaled_silu(x, alpha, call); };
}

// The shift is rounded, and may be multiplied apart.
Bounded shifted(double up, double shift, const Arithmetic& arithmetic) {
  if (shift == 0 || !std::isfinite(up)) return {up};
  return {up + shift, 2 * arithmetic.format.unit * (std::abs(up) + std::abs(shift))};
}

Bounded product(double gate, const Bounded& activated, const Bounded& up,
                const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  Bounded y = rounded(activated.value * up.value, multiply_error, arithmetic);
  const bool may_be_flushed = std::abs(activated.value) - activated.bound < format.min_normal;
  const bool up_may_vanish = up.bound > 0 && std::abs(up.value) <= up.bound;
  if (!std::isfinite(y.value)) {
    // An infinity times what may be 0, or of either sign.
    y.may_overflow = may_be_flushed || up_may_vanish;
    return y;
  }
  const double largest_activated = std::abs(activated.value) + activated.bound;
  const double of_flush = may_be_flushed ? std::min(largest_activated, format.min_normal) : 0;
  y.bound += std::abs(up.value) * (activated.bound + of_flush) + largest_activated * up.bound;
  // Where the activation has gate as a factor, a kernel may multiply by that first, or last.
  if (std::abs(y.value) < std::abs(gate) * format.min_normal) y.bound += std::abs(y.value);
  y.may_overflow = activated.may_overflow || std::abs(gate * up.value) > format.max;
  return y;
}

Oracle gated_activation(const Call& call) {
  const std::string& name = call.params.word("activation");
  const bool gate_is_a_factor = name != "relu" && name != "sigmoid";
  return [=, activate = activation_of(call),
          limit = round_to(DType::f32, call.params.real("limit")),
          shift = call.params.real("shift")](size_t, int64_t index) {
    const Arithmetic& arithmetic = call.arithmetic;
    const double gate = std::min(call.inputs[0].real(index), limit);
    const double up = std::clamp(call.inputs[1].real(index), -limit, limit);
    Bounded activated = activate(gate);
    activated = with_error(activated, rounding_error(RoundingPoint::gate, activated, arithmetic));
    return product(gate_is_a_factor ? gate : 0, activated, shifted(up, shift, arithmetic),
                   arithmetic);
  };
}

void resolve_gated_activation(Signature& signature) {
  const TensorType& gate = signature.inputs[0];
  const Params& params = signature.params;
  require_dtype(gate, "gate", float_dtypes);
  require_dtype(signature.inputs[1], "up", {gate.dtype});
  require_shape(signature.inputs[1], "up", gate.shape);
  require_finite(params, "alpha");
  require_finite(params, "shift");
  for (const char* name : {"alpha", "limit"}) {
    if (params.real(name) < float_format(DType::f32).min_normal) {
      refuse("{} must be above 0, not {}", name, params.real(name));
    }
  }
  if (params.real("alpha") != 1 && params.word("activation") != "silu") {
    refuse("alpha is for activation=silu, not {}", params.word("activation"));
  }
  signature.outputs = {gate};
}

}  // namespace

void add_gated_activation_op(Catalogue& catalogue) {
  using enum Fill;
  catalogue.add({
      .name = "gated_activation",
      .summary = "activation(gate) * (up + shift), for operands of one shape. `alpha=1.702 limit=7 "
                 "shift=1` is the clamped form of gpt-oss.",
      .inputs = {{"gate"}, {"up"}},
      .params = {word_param("activation", {"silu", "gelu", "gelu_tanh", "relu", "sigmoid"},
                            "the function of gate"),
                 real_param("alpha", "1", "makes silu gate * sigmoid(alpha * gate)"),
                 real_param("limit", "inf",
                            "first, gate is kept below this f32, and up within it on both sides"),
                 real_param("shift", "0", "added to up, after the limit")},
      .example = "gated_activation f32:3x17 f32:3x17",
      .fills = {uniform, wide, exact, sweep, extremes, special, outliers, sparse},
      .resolve = resolve_gated_activation,
      .oracle = gated_activation,
      .family = "gated",
      .bound =
          "|up + shift| times the bound of the activation's own op, and u·|y| for the product. "
          "A shift adds 2u·(|up| + |shift|) to its factor, and an alpha 2u to the sigmoid's "
          "argument. An activation that is subnormal may be flushed.",
      .benchmarks = {"gated_activation {dtype}:128x4096 {dtype}:128x4096",
                     "gated_activation {dtype}:128x4096 {dtype}:128x4096 activation=gelu_tanh"},
      .draw = draw_gated_activation,
      .contract_words = {.functions = {Function::sigmoid, Function::exp, Function::divide,
                                       Function::tanh, Function::erf},
                         .rounding_points = {RoundingPoint::gate}},
  });
}

}  // namespace assay
