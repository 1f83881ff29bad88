#include "neon/elementwise/unary.h"
#include "neon/families.h"
#include "neon/vector/functions.h"
#include "neon/vector/gelu.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

// These hold at every f16 input. The absolute error also covers a flushed exponential.
constexpr const char* half_sigmoid_contract = "ulp=1.2 abs=8e-5";
constexpr const char* half_tanh_contract = "ulp=2.5";

// For an op without parameters.
template <typename Function>
void add_plain(Plugin& plugin, const char* op, Function /*function*/, HalfUnaryRow halves = nullptr,
               const char* contract = "") {
  add_unary(plugin, op, [](const Call&) { return unary(Function{}); }, halves, contract);
}

float real(const Call& call, const char* name) { return static_cast<float>(call.real(name)); }

UnaryFunction clamp(const Call& call) {
  return unary(
      [](Lanes x, Coefficients limits) {
        return vminq_f32(vmaxq_f32(x, splat(limits.first)), splat(limits.second));
      },
      {real(call, "min"), real(call, "max")});
}

UnaryFunction leaky_relu(const Call& call) {
  return unary([](Lanes x, Coefficients alpha) { return x < 0 ? x * alpha.first : x; },
               {real(call, "alpha")});
}

UnaryFunction elu(const Call& call) {
  return unary(
      [](Lanes x, Coefficients alpha) {
        return x < 0 ? exp_minus_one(vmaxq_f32(x, splat(-20.0F))) * alpha.first : x;
      },
      {real(call, "alpha")});
}

UnaryFunction gelu(const Call& call) {
  if (call.word("approximate") == "none") return unary([](auto x) { return exact_gelu(x); });
  return unary([](auto x) { return tanh_gelu(x); });
}

}  // namespace

void add_unary_kernels(Plugin& plugin) {
  add_plain(plugin, "abs", [](Lanes x) { return vabsq_f32(x); }, &HalfUnaryRows::abs);
  add_plain(plugin, "neg", [](Lanes x) { return -x; }, &HalfUnaryRows::neg);
  add_plain(plugin, "relu", [](Lanes x) { return vmaxq_f32(x, splat(0)); }, &HalfUnaryRows::relu);
  add_plain(plugin, "floor", [](Lanes x) { return vrndmq_f32(x); }, &HalfUnaryRows::floor);
  add_plain(plugin, "ceil", [](Lanes x) { return vrndpq_f32(x); }, &HalfUnaryRows::ceil);
  add_plain(plugin, "round", [](Lanes x) { return vrndnq_f32(x); }, &HalfUnaryRows::round);
  add_plain(plugin, "sqrt", [](Lanes x) { return vsqrtq_f32(x); }, &HalfUnaryRows::sqrt);
  add_plain(plugin, "rsqrt", [](Lanes x) { return 1.0F / vsqrtq_f32(x); });
  add_plain(plugin, "exp", [](Lanes x) { return exp(x); });
  add_plain(
      plugin, "sigmoid", [](auto x) { return sigmoid(x); }, &HalfUnaryRows::sigmoid,
      half_sigmoid_contract);
  add_plain(plugin, "silu", [](auto x) { return x * sigmoid(x); });
  add_plain(plugin, "log", [](Lanes x) { return log(x); });
  add_plain(
      plugin, "tanh", [](auto x) { return tanh(x); }, &HalfUnaryRows::tanh, half_tanh_contract);
  add_plain(plugin, "erf", [](Lanes x) { return erf(x); });
  add_plain(plugin, "sin", [](Lanes x) { return sin(x); });
  add_plain(plugin, "cos", [](Lanes x) { return cos(x); });
  add_plain(plugin, "hard_swish", [](Lanes x) {
    return x * vminq_f32(vmaxq_f32((x + 3.0F) * (1.0F / 6), splat(0)), splat(1));
  });
  add_plain(plugin, "softplus", [](Lanes x) {
    return vmaxq_f32(x, splat(0)) + log_one_plus(exp_nonpositive(-vabsq_f32(x)));
  });
  add_unary(plugin, "clamp", clamp, &HalfUnaryRows::clamp);
  add_unary(plugin, "leaky_relu", leaky_relu);
  add_unary(plugin, "elu", elu);
  add_unary(plugin, "gelu", gelu);
}

}  // namespace assay::neon
