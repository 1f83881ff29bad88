// Elementwise ops of one operand. Errors are counted in u, the unit roundoff.
#include <assay/elementwise.h>
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/support/text.h"
#include "reference/families.h"

namespace assay {
namespace {

Bounded relative(double value, double roundings, const Call& call) {
  return rounded(value, roundings, call.arithmetic);
}

Bounded absolute(double value, double roundings, const Call& call) {
  return {value, std::isfinite(roundings) ? roundings * call.arithmetic.format.unit : 0};
}

// What the kernel's approximations of these add to a relative error.
double excess(std::initializer_list<Function> functions, const Call& call) {
  double total = 0;
  for (const Function function : functions) {
    if (call.arithmetic.shortcuts.approximates(function)) {
      total += excess_error(function, call.arithmetic);
    }
  }
  return total;
}

double error_of_exp(double x, const Call& call) {
  return exp_error(x) + excess({Function::exp}, call);
}

// x times a gate in [0, 1]. At -inf that is NaN though the limit is 0, and a kernel may multiply
// by up to 6 before it divides.
Bounded gated(double x, const Bounded& gate, const Call& call) {
  if (std::isinf(x)) return {.value = x > 0 ? x : 0, .may_overflow = x < 0};
  constexpr double product_error = 2;
  Bounded result = relative(x * gate.value, product_error, call);
  const double of_gate =
      gate.bound + rounding_error(RoundingPoint::gate, gate, call.arithmetic).bound;
  if (std::isfinite(x)) result.bound += std::abs(x) * of_gate;
  result.may_overflow = x > call.arithmetic.format.max / 6;
  return result;
}

Bounded clamp(double x, const Call& call) {
  const double value = std::clamp(x, call.params.real("min"), call.params.real("max"));
  return is_integer(call.outputs[0].dtype) ? Bounded{value} : in_f32(value);
}

uint64_t clamp_integer(int64_t x, const Call& call) {
  const auto real = static_cast<double>(x);
  const double value = clamp(real, call).value;
  if (value == real) return x;
  Tensor limit({call.outputs[0].dtype});
  limit.set_real(0, value);
  return limit.integer(0);
}

Bounded leaky_relu(double x, const Call& call) {
  constexpr double alpha_and_product_error = 2;
  return x < 0 ? relative(call.params.real("alpha") * x, alpha_and_product_error, call)
               : Bounded{x};
}

Bounded elu(double x, const Call& call) {
  if (!(x <= 0)) return {x};
  const double alpha = call.params.real("alpha");
  // The error of exp(x) stays when 1 is taken from it.
  const double of_exponential = error_of_exp(x, call) * std::exp(x);
  // The difference, alpha and their product are rounded.
  const double of_roundings = 3 * std::abs(std::expm1(x));
  return absolute(alpha * std::expm1(x), std::abs(alpha) * (of_exponential + of_roundings), call);
}

// exp(x) is 2^n times a polynomial, and a term of that may be subnormal and flushed.
Bounded with_flushed_term(Bounded result, const Call& call) {
  result.bound += 2 * call.arithmetic.format.min_normal;
  return result;
}

Bounded exponential(double x, const Call& call) {
  return with_flushed_term(relative(std::exp(x), error_of_exp(x, call), call), call);
}

// An odd function may be taken as x P(x^2) / Q(x^2). Near 0 the numerator is rounded among f32's
// subnormals, and a Q(0) as small as 2^-10 magnifies that.
Bounded odd_rational(double value, double error, const Call& call) {
  constexpr double of_numerator = 0x1p-149 / 0x1p-10;
  Bounded result = relative(value, error, call);
  if (value != 0) result.bound += of_numerator;
  return result;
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

// 1 / (1 + e) with e = exp(-x). A kernel that declares a tanh may take (1 + tanh(x / 2)) / 2.
Bounded sigmoid(double x, const Call& call) {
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

Bounded silu(double x, const Call& call) { return gated(x, sigmoid(x, call), call); }

// The gate is clamp(x / 6 + 1/2, 0, 1), or clamp(x + 3, 0, 6) / 6.
Bounded hard_swish(double x, const Call& call) {
  const double ramp = x / 6 + 0.5;
  const double ramp_error = divide_error * (std::abs(x) / 6 + std::abs(ramp));
  const double ramp_bound = call.arithmetic.slack * ramp_error * call.arithmetic.format.unit;
  const bool surely_closed = ramp + ramp_bound < 0;
  const double gate_error = surely_closed ? 0 : std::min(ramp_error, 2 * divide_error);
  Bounded y = gated(x, absolute(std::clamp(ramp, 0.0, 1.0), gate_error, call), call);
  // As (x / 6) * clamp(x + 3, 0, 6), the first factor may be subnormal, and flushed.
  if (std::abs(x) < 6 * float_format(DType::f32).min_normal) y.bound += std::abs(y.value);
  return y;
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

Bounded gelu(double x, const Call& call) {
  const bool by_tanh = call.params.word("approximate") == "tanh";
  return gated(x, by_tanh ? tanh_gate(x, call) : erf_gate(x, call), call);
}

// log(1 + e) with e = exp(x), and no overflow.
Bounded softplus(double x, const Call& call) {
  const double y = (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x)));
  // The sum's relative error is the log's absolute one.
  const double sum_error = add_error + error_of_exp(x, call) / (1 + std::exp(-x));
  return absolute(y, sum_error + (log_error + excess({Function::log}, call)) * y, call);
}

Bounded reciprocal_root(double x, const Call& call) {
  constexpr double root_and_division_error = 2 * (ulp::sqrt + ulp::divide);
  const double declared = excess({Function::rsqrt, Function::sqrt, Function::divide}, call);
  return relative(1 / std::sqrt(x), root_and_division_error + declared, call);
}

// A kernel that declares an rsqrt may multiply x by that.
Bounded square_root(double x, const Call& call) {
  const bool by_reciprocal = call.arithmetic.shortcuts.approximates(Function::rsqrt);
  const double usual = 2 * ulp::sqrt + (by_reciprocal ? divide_error : 0);
  return relative(std::sqrt(x), usual + excess({Function::sqrt, Function::rsqrt}, call), call);
}

Bounded error_function(double x, const Call& call) {
  return odd_rational(std::erf(x), 2 * ulp::erf + excess({Function::erf}, call), call);
}

Bounded sine(double x, const Call& call) {
  return relative(std::sin(x), 2 * ulp::sin + excess({Function::sin}, call), call);
}

Bounded cosine(double x, const Call& call) {
  return relative(std::cos(x), 2 * ulp::sin + excess({Function::cos, Function::sin}, call), call);
}

Bounded logarithm(double x, const Call& call) {
  return relative(std::log(x), log_error + excess({Function::log}, call), call);
}

void check_alpha(const Params& params) { require_finite(params, "alpha"); }

void check_limits(const Params& params) {
  if (!(params.real("min") <= params.real("max"))) {
    refuse("min, {}, must be at most max, {}", params.real("min"), params.real("max"));
  }
}

constexpr const char* exact =
    "Exact. Where dequantizing in f32 tips a decision, either result is accepted.";

void add_piecewise_linear_ops(Catalogue& catalogue) {
  catalogue.add(unary_op({
      .name = "abs",
      .summary = "|x|.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{std::abs(x)}; },
      .integer = [](int64_t x, const Call&) { return x < 0 ? -uint64_t(x) : uint64_t(x); },
  }));
  catalogue.add(unary_op({
      .name = "neg",
      .summary = "-x.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{-x}; },
      .integer = [](int64_t x, const Call&) { return -uint64_t(x); },
  }));
  catalogue.add(unary_op({
      .name = "relu",
      .summary = "max(x, 0). NaN stays NaN.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{x < 0 ? 0 : x}; },
      .integer = [](int64_t x, const Call&) { return uint64_t(x < 0 ? 0 : x); },
      .selects = true,
  }));
  catalogue.add(unary_op({
      .name = "clamp",
      .summary = "x, limited to [min, max]. NaN stays NaN.",
      .bound = "u·|y|, since a kernel holds the limits in f32. Exact if f32 holds y.",
      .function = clamp,
      .integer = clamp_integer,
      .params = {real_param("min", "-inf", "the lower limit, as a real value"),
                 real_param("max", "inf", "the upper limit, as a real value")},
      .check = check_limits,
      .selects = true,
      .hints = {.usual_params = "min=-0.3 max=0.6",
                .other_params = {"", "min=0 max=6", "min=0.25", "max=-0.1", "min=1.5 max=1.5",
                                 "min=-1e6 max=1e6"}},
  }));
  catalogue.add(unary_op({
      .name = "leaky_relu",
      .summary = "alpha * x where x is negative, and x elsewhere.",
      .bound = "2u·|y| where x is negative, for rounding alpha and the product. Exact elsewhere.",
      .function = leaky_relu,
      .params = {real_param("alpha", "0.01", "the slope below 0")},
      .check = check_alpha,
      .hints = {.usual_params = "alpha=0.2",
                .other_params = {"", "alpha=0", "alpha=-0.5", "alpha=3"}},
  }));
}

void add_activations(Catalogue& catalogue) {
  catalogue.add(unary_op({
      .name = "elu",
      .summary = "alpha * (exp(x) - 1) where x is negative, and x elsewhere.",
      .bound = "|alpha|·u·(E·e^x + 3·|e^x − 1|), since the definition subtracts 1 from exp(x). "
               "Exact where x is positive.",
      .function = elu,
      .params = {real_param("alpha", "1", "minus the limit at -inf")},
      .check = check_alpha,
      .hints = {.other_params = {"alpha=0.3", "alpha=-2"}},
      .contract_words = {.functions = {Function::exp}},
  }));
  catalogue.add(unary_op({
      .name = "sigmoid",
      .summary = "1 / (1 + exp(-x)).",
      .bound = "(E·(1 − y) + 7)·u·y + 2·FLT_MIN. exp(−x) is a share 1 − y of the divisor; the sum "
               "and the division add 7u.",
      .function = sigmoid,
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

void add_elementary_functions(Catalogue& catalogue) {
  constexpr const char* sine_bound = "8u·|y|, which is 4 ulp, near 0 and for huge x too.";
  catalogue.add(unary_op({
      .name = "exp",
      .summary = "e to the power x.",
      .bound = "E·u·y + 2·FLT_MIN, since a term of 2^n times a polynomial may be flushed.",
      .function = exponential,
      .contract_words = {.functions = {Function::exp}},
  }));
  catalogue.add(unary_op({
      .name = "erf",
      .summary = "The error function.",
      .bound = "32u·|y|, which is 16 ulp, near 0 too, and 2⁻¹³⁹ for the subnormal numerator of a "
               "rational form.",
      .function = error_function,
      .contract_words = {.functions = {Function::erf}},
  }));
  catalogue.add(unary_op({
      .name = "sin",
      .summary = "The sine of x, in radians.",
      .bound = sine_bound,
      .function = sine,
      .contract_words = {.functions = {Function::sin}},
  }));
  catalogue.add(unary_op({
      .name = "cos",
      .summary = "The cosine of x, in radians.",
      .bound = sine_bound,
      .function = cosine,
      .contract_words = {.functions = {Function::cos, Function::sin}},
  }));
  catalogue.add(unary_op({
      .name = "log",
      .summary = "The natural logarithm.",
      .bound = "8u·|y|, since it may be taken as log2(x)·ln 2.",
      .function = logarithm,
      .usual_fill = Fill::positive,
      .contract_words = {.functions = {Function::log}},
  }));
  catalogue.add(unary_op({
      .name = "sqrt",
      .summary = "The square root.",
      .bound = "6u·|y|, which is 3 ulp, over the whole range.",
      .function = square_root,
      .usual_fill = Fill::positive,
      .contract_words = {.functions = {Function::sqrt, Function::rsqrt}},
  }));
  catalogue.add(unary_op({
      .name = "rsqrt",
      .summary = "1 / sqrt(x).",
      .bound = "11u·|y|, for a root and a division.",
      .function = reciprocal_root,
      .usual_fill = Fill::positive,
      .contract_words = {.functions = {Function::rsqrt, Function::sqrt, Function::divide}},
  }));
}

void add_roundings(Catalogue& catalogue) {
  catalogue.add(unary_op({
      .name = "floor",
      .summary = "The greatest integer not above x.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{std::floor(x)}; },
      .usual_fill = Fill::wide,
  }));
  catalogue.add(unary_op({
      .name = "ceil",
      .summary = "The least integer not below x.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{std::ceil(x)}; },
      .usual_fill = Fill::wide,
  }));
  catalogue.add(unary_op({
      .name = "round",
      .summary = "The nearest integer. Ties go to even.",
      .bound = exact,
      .function = [](double x, const Call&) { return Bounded{std::nearbyint(x)}; },
      .usual_fill = Fill::wide,
  }));
}

}  // namespace

void add_unary_ops(Catalogue& catalogue) {
  add_piecewise_linear_ops(catalogue);
  add_activations(catalogue);
  add_elementary_functions(catalogue);
  add_roundings(catalogue);
}

}  // namespace assay
