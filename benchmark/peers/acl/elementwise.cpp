#include <arm_compute/runtime/NEON/functions/NEActivationLayer.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseOperations.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseUnaryLayer.h>
#include <arm_compute/runtime/NEON/functions/NEFloor.h>
#include <arm_compute/runtime/NEON/functions/NEPReluLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h>

#include "function.h"

namespace assay::peers::acl {
namespace {

using Kind = arm::ActivationLayerInfo::ActivationFunction;

// Without broadcasting, one long row spares the library its work between rows.
Shape flattened(const Call& call, const Tensor& tensor) {
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.input(i).size() != call.output().size()) return shape_of(tensor);
  }
  return {tensor.size()};
}

template <typename Class, typename... Settings>
void add_binary(Plugin& plugin, const char* op, uint32_t mask, Settings... settings) {
  add_kernel(plugin, op, mask, [=](const Call& call) {
    if (call.output().dtype() != ASSAY_BOOL) require_uniform(call, mask);
    Function f(call);
    return f.configure<Class>(f.input(0, flattened(call, call.input(0))),
                              f.input(1, flattened(call, call.input(1))),
                              f.output(flattened(call, call.output())), settings...);
  });
}

template <typename Class, typename... Settings>
Function unary(const Call& call, Settings... settings) {
  require_uniform(call, f32 | q8);
  Function f(call);
  const Shape row = {call.output().size()};
  return f.configure<Class>(f.input(0, row), f.output(row), settings...);
}

void add_activation(Plugin& plugin, const char* op, uint32_t mask, Kind kind) {
  add_kernel(plugin, op, mask, [=](const Call& call) {
    const bool has_alpha = kind == Kind::LEAKY_RELU || kind == Kind::ELU;
    const auto alpha = static_cast<float>(has_alpha ? call.real("alpha") : 1);
    return unary<arm::NEActivationLayer>(call, arm::ActivationLayerInfo(kind, alpha, 1));
  });
}

Function clamp(const Call& call) {
  const auto activation = activation_for({call.real("min"), call.real("max")}, call.input(0));
  require(activation.enabled(), "no limits");
  return unary<arm::NEActivationLayer>(call, activation);
}

Function gelu(const Call& call) {
  require(call.word("approximate") == "none", "the approximation by tanh");
  return unary<arm::NEActivationLayer>(call, arm::ActivationLayerInfo(Kind::GELU));
}

}  // namespace

void add_elementwise(Plugin& plugin) {
  constexpr auto saturate = arm::ConvertPolicy::SATURATE;
  add_binary<arm::NEArithmeticAddition>(plugin, "add", f32 | q8, saturate);
  add_binary<arm::NEArithmeticSubtraction>(plugin, "sub", f32 | q8, saturate);
  // A scale of 1 goes with this policy only.
  add_binary<arm::NEPixelWiseMultiplication>(plugin, "mul", f32 | q8, 1.0F, saturate,
                                             arm::RoundingPolicy::TO_ZERO);
  add_binary<arm::NEElementwiseDivision>(plugin, "div", f32);
  add_binary<arm::NEElementwiseMin>(plugin, "min", f32 | q8);
  add_binary<arm::NEElementwiseMax>(plugin, "max", f32 | q8);
  add_binary<arm::NEElementwiseSquaredDiff>(plugin, "squared_difference", f32 | q8);
  add_binary<arm::NEElementwisePower>(plugin, "pow", f32);
  add_binary<arm::NEPReluLayer>(plugin, "prelu", f32);
  add_binary<arm::NEEqual>(plugin, "equal", f32 | q8);
  add_binary<arm::NELess>(plugin, "less", f32 | q8);
  add_binary<arm::NEGreater>(plugin, "greater", f32 | q8);

  add_kernel(plugin, "abs", f32 | q8, unary<arm::NEAbsLayer>);
  add_kernel(plugin, "neg", f32 | q8, unary<arm::NENegLayer>);
  add_kernel(plugin, "exp", f32 | q8, unary<arm::NEExpLayer>);
  add_kernel(plugin, "log", f32 | q8, unary<arm::NELogLayer>);
  add_kernel(plugin, "rsqrt", f32 | q8, unary<arm::NERsqrtLayer>);
  add_kernel(plugin, "round", f32 | q8, unary<arm::NERoundLayer>);
  add_kernel(plugin, "sin", f32 | q8, unary<arm::NESinLayer>);
  add_kernel(plugin, "clamp", f32 | q8, clamp);
  add_activation(plugin, "relu", f32 | q8, Kind::RELU);
  add_activation(plugin, "sigmoid", f32 | q8, Kind::LOGISTIC);
  add_activation(plugin, "tanh", f32 | q8, Kind::TANH);
  add_activation(plugin, "hard_swish", f32 | q8, Kind::HARD_SWISH);
  add_activation(plugin, "leaky_relu", f32 | q8, Kind::LEAKY_RELU);
  add_activation(plugin, "elu", f32, Kind::ELU);
  add_activation(plugin, "softplus", f32, Kind::SOFT_RELU);
  add_activation(plugin, "sqrt", f32, Kind::SQRT);
  add_activation(plugin, "silu", f32, Kind::SWISH);
  add_kernel(plugin, "gelu", f32, gelu);
  add_kernel(plugin, "floor", f32, unary<arm::NEFloor>);
}

}  // namespace assay::peers::acl
