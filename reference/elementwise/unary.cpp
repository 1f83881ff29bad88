// Elementwise ops of one operand. Errors are counted in u, the unit roundoff.
#include <assay/elementwise.h>
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/elementwise/activations.h"
#include "reference/elementwise/function_errors.h"
#include "reference/families.h"

namespace assay {
namespace {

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

Bounded exponential(double x, const Call& call) {
  return with_flushed_term(relative(std::exp(x), error_of_exp(x, call), call), call);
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
      .check = [](const Params& params) { require_finite(params, "alpha"); },
      .hints = {.usual_params = "alpha=0.2",
                .other_params = {"", "alpha=0", "alpha=-0.5", "alpha=3"}},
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
  add_activation_ops(catalogue);
  add_elementary_functions(catalogue);
  add_roundings(catalogue);
}

}  // namespace assay
