#include "reference/elementwise/activations.h"

#include <assay/elementwise.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/elementwise/function_errors.h"
#include "reference/families.h"

namespace assay {
namespace {

Bounded elu(double x, const Call& call) {
  if (!(x <= 0)) return {x};
  const double alpha = call.params.real("alpha");
  // The error of exp(x) stays when 1 is taken from it.
  const double of_exponential = error_of_exp(x, call) * std::exp(x);
  // The difference, alpha and their product are rounded.
  const double of_roundings = 3 * std::abs(std::expm1(x));
  return absolute(alpha * std::expm1(x), std::abs(alpha) * (of_exponential + of_roundings), call);
}

// A kernel that declares an exp may take (e - 1) / (e + 1) or 1 - 2 / (e + 1), with e = exp(2x).
// Either cancels near 0, so its errors are absolute.
Bounded hyperbolic_tangent(double x, const Call& call) {
  const double y = std::tanh(x);
  Bounded result =
      odd_rational(y, 2 * ulp::tanh + excess({Function::tanh, Function::divide}, call), call);
  if (call.arithmetic.shortcuts.approximates(Function::exp)) {
    const double of_exponential = error_of_exp(2 * x, call) * (1 - y * y) / 2;
    const double of_quotient = 2 * (add_error + divide_error + excess({Function::divide}, call));
    result.bound += absolute(y, of_exponential + of_quotient, call).bound;
  }
  return result;
}

// The gate (1 + f) / 2, which keeps the error of f where f is near -1. Both errors are relative.
Bounded gate_from(double gate, double f_error, double gate_error, const Call& call) {
  const double half_of_f = std::abs(gate - 0.5);
  return absolute(gate, f_error * half_of_f + gate_error * gate, call);
}

Bounded silu(double x, const Call& call) { return times_gate(x, sigmoid_gate(x, call), call); }

// The gate is clamp(x / 6 + 1/2, 0, 1), or clamp(x + 3, 0, 6) / 6.
Bounded hard_swish(double x, const Call& call) {
  const double ramp = x / 6 + 0.5;
  const double ramp_error = divide_error * (std::abs(x) / 6 + std::abs(ramp));
  const double ramp_bound = call.arithmetic.slack * ramp_error * call.arithmetic.format.unit;
  const bool surely_closed = ramp + ramp_bound < 0;
  const double gate_error = surely_closed ? 0 : std::min(ramp_error, 2 * divide_error);
  Bounded y = times_gate(x, absolute(std::clamp(ramp, 0.0, 1.0), gate_error, call), call);
  // As (x / 6) * clamp(x + 3, 0, 6), the first factor may be subnormal, and flushed.
  if (std::abs(x) < 6 * float_format(DType::f32).min_normal) y.bound += std::abs(y.value);
  return y;
}

Bounded gelu(double x, const Call& call) {
  const bool by_tanh = call.params.word("approximate") == "tanh";
  return times_gate(x, by_tanh ? tanh_gate(x, call) : erf_gate(x, call), call);
}

// log(1 + e) with e = exp(x), and no overflow.
Bounded softplus(double x, const Call& call) {
  const double y = (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x)));
  // The sum's relative error is the log's absolute one.
  const double sum_error = add_error + error_of_exp(x, call) / (1 + std::exp(-x));
  return absolute(y, sum_error + (log_error + excess({Function::log}, call)) * y, call);
}

}  // namespace

// 1 / (1 + e) with e = exp(-x). A kernel that declares a tanh may take (1 + tanh(x / 2)) / 2.
Bounded sigmoid_gate(double x, const Call& call) {
  const double y = 1 / (1 + std::exp(-x));
  const double share_of_exponential = 1 - y;
  const double divisor_error = error_of_exp(x, call) * share_of_exponential + add_error;
  const double quotient_error = divide_error + excess({Function::divide, Function::sigmoid}, call);
  Bounded result = with_flushed_term(relative(y, divisor_error + quotient_error, call), call);
  if (call.arithmetic.shortcuts.approximates(Function::tanh)) {
    const double tanh_error = 2 * ulp::tanh + excess({Function::tanh}, call);
    result.bound += gate_from(y, tanh_error, add_error, call).bound;
  }
  return result;
}

// Neither erf nor tanh magnifies the roundings of its argument t.
Bounded erf_gate(double x, const Call& call) {
  const double t = x / std::numbers::sqrt2;
  constexpr double t_error = 2;
  return gate_from(std::erfc(-t) / 2, 2 * ulp::erf + excess({Function::erf}, call) + t_error,
                   add_error, call);
}

Bounded tanh_gate(double x, const Call& call) {
  const double t = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  constexpr double t_error = 8;
  // The gate is also sigmoid(2t), with that op's error near 0.
  constexpr double sigmoid_error = ulp::exp + add_error + divide_error;
  const double gate = 1 / (1 + std::exp(-2 * t));
  const double tanh_error = 2 * ulp::tanh + excess({Function::tanh}, call) + t_error;
  const double of_exponential = excess({Function::exp}, call) * (1 - gate);
  // As 1 - 1 / (1 + e), it is the other part of 1 that is a quotient.
  const double of_division = excess({Function::divide}, call);
  const double gate_error = sigmoid_error + of_exponential + excess({Function::sigmoid}, call);
  Bounded result = gate_from(gate, tanh_error, gate_error, call);
  result.bound += absolute(gate, of_division, call).bound;
  return result;
}

// At -inf the product is NaN though the limit is 0, and a kernel may multiply by up to 6 before it
// divides.
Bounded times_gate(double x, const Bounded& gate, const Call& call) {
  if (std::isinf(x)) return {.value = x > 0 ? x : 0, .may_overflow = x < 0};
  constexpr double product_error = 2;
  Bounded result = relative(x * gate.value, product_error, call);
  const double of_gate =
      gate.bound + rounding_error(RoundingPoint::gate, gate, call.arithmetic).bound;
  if (std::isfinite(x)) result.bound += std::abs(x) * of_gate;
  result.may_overflow = x > call.arithmetic.format.max / 6;
  return result;
}

void add_activation_ops(Catalogue& catalogue) {
  catalogue.add(unary_op({
      .name = "elu",
      .summary = "alpha * (exp(x) - 1) where x is negative, and x elsewhere.",
      .bound = "|alpha|·u·(E·e^x + 3·|e^x − 1|), since the definition subtracts 1 from exp(x). "
               "Exact where x is positive.",
      .function = elu,
      .params = {real_param("alpha", "1", "minus the limit at -inf")},
      .check = [](const Params& params) { require_finite(params, "alpha"); },
      .hints = {.other_params = {"alpha=0.3", "alpha=-2"}},
      .contract_words = {.functions = {Function::exp}},
  }));
  catalogue.add(unary_op({
      .name = "sigmoid",
      .summary = "1 / (1 + exp(-x)).",
      .bound = "(E·(1 − y) + 7)·u·y + 2·FLT_MIN. exp(−x) is a share 1 − y of the divisor; the sum "
               "and the division add 7u.",
      .function = sigmoid_gate,
      .contract_words = {.functions = {Function::sigmoid, Function::exp, Function::divide,
                                       Function::tanh}},
  }));
  catalogue.add(unary_op({
      .name = "tanh",
      .summary = "The hyperbolic tangent.",
      .bound = "10u·|y|, which is 5 ulp, near 0 too, and 2⁻¹³⁹ for the subnormal numerator of a "
               "rational form.",
      .function = hyperbolic_tangent,
      .contract_words = {.functions = {Function::tanh, Function::exp, Function::divide}},
  }));
  catalogue.add(unary_op({
      .name = "hard_swish",
      .summary = "x * clamp(x / 6 + 1/2, 0, 1).",
      .bound = "At most 12u·|x| + 2u·|y|, for the division by 6 and the product. Exact below −3. "
               "At −inf, both the limit, 0, and the formula's NaN are accepted.",
      .function = hard_swish,
      .contract_words = {.rounding_points = {RoundingPoint::gate}},
  }));
  catalogue.add(unary_op({
      .name = "silu",
      .summary = "x * sigmoid(x).",
      .bound = "|x| times the bound of sigmoid, and 2u·|y| for the product. At −inf, both the "
               "limit, 0, and the formula's NaN are accepted.",
      .function = silu,
      .contract_words = {.functions = {Function::sigmoid, Function::exp, Function::divide,
                                       Function::tanh},
                         .rounding_points = {RoundingPoint::gate}},
  }));
  catalogue.add(unary_op({
      .name = "gelu",
      .summary = "x * (1 + erf(x / sqrt(2))) / 2, or its approximation by tanh.",
      .bound = "17u·|x|·|erf| + 3u·|y|; by tanh, 9u·|x|·|tanh| + 12u·|y|. The definition adds 1 to "
               "a function that is near −1. At −inf, both the limit, 0, and the formula's NaN are "
               "accepted.",
      .function = gelu,
      .params = {word_param("approximate", {"none", "tanh"}, "the formula")},
      .hints = {.other_params = {"approximate=tanh"}},
      .contract_words = {.functions = {Function::erf, Function::tanh, Function::sigmoid,
                                       Function::exp, Function::divide},
                         .rounding_points = {RoundingPoint::gate}},
  }));
  catalogue.add(unary_op({
      .name = "softplus",
      .summary = "log(1 + exp(x)), without overflow.",
      .bound = "u·(1 + E·sigmoid(x) + 8y). The relative error of 1 + e^x is the log's absolute "
               "error. Overflow is a fault.",
      .function = softplus,
      .contract_words = {.functions = {Function::exp, Function::log}},
  }));
}

}  // namespace assay
