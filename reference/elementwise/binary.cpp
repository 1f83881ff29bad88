// Elementwise ops of two broadcast operands. Errors are counted in u, the unit roundoff.
#include <assay/elementwise.h>
#include <assay/rounding.h>

#include <cmath>
#include <compare>

#include "reference/elementwise/logical.h"
#include "reference/families.h"

namespace assay {
namespace {

bool is_negative(uint64_t value) { return static_cast<int64_t>(value) < 0; }

// As a times the reciprocal of b, which may overflow, or be subnormal and flushed.
Bounded divide(double a, double b, const Call& call) {
  const FloatFormat& format = call.arithmetic.format;
  const double error = divide_error + excess_error(Function::divide, call.arithmetic);
  Bounded quotient = rounded(a / b, error, call.arithmetic);
  const double reciprocal = std::abs(1 / b);
  if (b == 0 || !std::isfinite(b)) return quotient;
  if (reciprocal <= format.min_normal) {
    if (std::isfinite(a)) quotient.bound = std::abs(quotient.value);
    quotient.may_overflow = std::isinf(a);
  }
  if (reciprocal > format.max) quotient.may_overflow = true;
  return quotient;
}

uint64_t divide_integers(uint64_t a, uint64_t b) {
  if (b == 0) return 0;
  if (static_cast<int64_t>(b) == -1) return -a;
  return static_cast<int64_t>(a) / static_cast<int64_t>(b);
}

Bounded squared_difference(double a, double b, const Call& call) {
  // The difference is both factors, so its rounding counts twice.
  return rounded((a - b) * (a - b), 2 * add_error + multiply_error, call.arithmetic);
}

// As exp(b * log a): the absolute error of the exponent is a relative error of the result.
Bounded power(double a, double b, const Call& call) {
  const double exponent = std::abs(b * std::log(std::abs(a)));
  const Arithmetic& arithmetic = call.arithmetic;
  const double log_and_product_error =
      2 * ulp::log + excess_error(Function::log, arithmetic) + multiply_error;
  const double exponent_error = std::isfinite(exponent) ? log_and_product_error * exponent : 0;
  const double power_error = 2 * ulp::pow + excess_error(Function::pow, arithmetic) +
                             excess_error(Function::exp, arithmetic);
  return rounded(std::pow(a, b), power_error + exponent_error, arithmetic);
}

// A negative exponent divides, and so truncates.
uint64_t power_of_integers(uint64_t base, uint64_t exponent) {
  const bool is_unit = base == 1 || static_cast<int64_t>(base) == -1;
  if (is_negative(exponent) && !is_unit) return 0;
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

Bounded prelu(double a, double b, const Call&) {
  Bounded result = in_f32(a < 0 ? a * b : a);
  result.may_overflow = a == 0 && !std::isfinite(b);  // zero may count as either side
  return result;
}

using Order = std::partial_ordering;

Order order(InputElement a, InputElement b) {
  if (is_integer(a.tensor.dtype())) return a.integer() <=> b.integer();
  return a.real() <=> b.real();
}

// Gives a where its order against b is `wanted`.
Bounded extreme(Order wanted, InputElement a, InputElement b, const Call& call) {
  const InputElement& chosen = std::isnan(a.real()) || order(a, b) == wanted ? a : b;
  return copy_of(chosen.tensor, chosen.index, call.outputs[0]);
}

template <bool (*Holds)(Order)>
Bounded comparison(InputElement a, InputElement b, const Call& call) {
  const double gap = std::abs(a.real() - b.real());
  const bool within_roundings = gap > 0 && gap <= 2 * f32_unit * std::abs(a.real());
  if (is_quantized(a.tensor.dtype()) && within_roundings) return either({0}, {1});
  return truth_value(Holds(order(a, b)), call);
}

bool is_equal(Order order) { return order == Order::equivalent; }
bool is_not_equal(Order order) { return !is_equal(order); }
bool is_less(Order order) { return order == Order::less; }
bool is_greater(Order order) { return order == Order::greater; }
bool is_less_or_equal(Order order) { return is_less(order) || is_equal(order); }
bool is_greater_or_equal(Order order) { return is_greater(order) || is_equal(order); }

constexpr DTypeSet with_s32 = float_dtypes + q8_dtypes + DTypeSet{DType::s32};
constexpr const char* one_rounding = "u·|y|, for one rounding. Exact if f32 holds y.";

void add_arithmetic(Catalogue& catalogue) {
  catalogue.add(binary_op({
      .name = "add",
      .summary = "a + b. Integers wrap.",
      .bound = one_rounding,
      .function = [](double a, double b, const Call&) { return in_f32(a + b); },
      .integer = [](uint64_t a, uint64_t b) { return a + b; },
      .dtypes = with_s32,
  }));
  catalogue.add(binary_op({
      .name = "sub",
      .summary = "a - b. Integers wrap.",
      .bound = one_rounding,
      .function = [](double a, double b, const Call&) { return in_f32(a - b); },
      .integer = [](uint64_t a, uint64_t b) { return a - b; },
      .dtypes = with_s32,
  }));
  catalogue.add(binary_op({
      .name = "mul",
      .summary = "a * b. Integers wrap.",
      .bound = one_rounding,
      .function = [](double a, double b, const Call&) { return in_f32(a * b); },
      .integer = [](uint64_t a, uint64_t b) { return a * b; },
      .dtypes = with_s32,
  }));
  catalogue.add(binary_op({
      .name = "div",
      .summary = "a / b. Integers truncate, and give 0 where b is 0.",
      .bound = "6u·|y|, for a product with the reciprocal, which may overflow or be flushed.",
      .function = divide,
      .integer = divide_integers,
      .dtypes = with_s32,
      .contract_words = {.functions = {Function::divide}},
  }));
}

void add_extremes_and_distance(Catalogue& catalogue) {
  using enum Fill;
  constexpr const char* exact_copy = "Exact. A requantized element gets 6u·|y|.";
  catalogue.add(binary_op({
      .name = "min",
      .summary = "The lesser of a and b, or NaN if either is.",
      .bound = exact_copy,
      .element = [](InputElement a, InputElement b,
                    const Call& call) { return extreme(Order::less, a, b, call); },
      .selects = true,
      .dtypes = with_s32,
  }));
  catalogue.add(binary_op({
      .name = "max",
      .summary = "The greater of a and b, or NaN if either is.",
      .bound = exact_copy,
      .element = [](InputElement a, InputElement b,
                    const Call& call) { return extreme(Order::greater, a, b, call); },
      .selects = true,
      .dtypes = with_s32,
  }));
  catalogue.add(binary_op({
      .name = "squared_difference",
      .summary = "(a - b)^2. Integers wrap.",
      .bound = "3u·|y|. The difference's rounding counts twice, and the product's once.",
      .function = squared_difference,
      .integer = [](uint64_t a, uint64_t b) { return (a - b) * (a - b); },
      .dtypes = with_s32,
      .fills = {uniform, exact, offset, sweep, extremes, special, outliers, sparse},
  }));
}

void add_comparisons(Catalogue& catalogue) {
  using enum Fill;
  const auto add = [&](const char* name, const char* summary, decltype(Binary::element) element,
                       Fill usual_fill) {
    const Fill second_fill = usual_fill == ties ? uniform : ties;
    catalogue.add(binary_op({
        .name = name,
        .summary = summary,
        .bound = "Exact. Two quantized values that differ by no more than their roundings to f32 "
                 "may compare either way.",
        .element = element,
        .compares = true,
        .dtypes = with_s32,
        .fills = {usual_fill, second_fill, offset, sweep, extremes, special, outliers, sparse},
    }));
  };
  add("equal", "a == b, as bool.", comparison<is_equal>, ties);
  add("less", "a < b, as bool.", comparison<is_less>, uniform);
  add("greater", "a > b, as bool.", comparison<is_greater>, uniform);
  add("not_equal", "a != b, as bool. True if either is NaN.", comparison<is_not_equal>, ties);
  add("less_equal", "a <= b, as bool. False if either is NaN.", comparison<is_less_or_equal>, ties);
  add("greater_equal", "a >= b, as bool. False if either is NaN.", comparison<is_greater_or_equal>,
      ties);
}

void add_float_ops(Catalogue& catalogue) {
  using enum Fill;
  catalogue.add(binary_op({
      .name = "pow",
      .summary = "a to the power b, with C's special cases.",
      .bound = "(32 + 7·|b·ln a|)·u·|y|. As exp(b·log a), it turns the exponent's error into a "
               "relative one.",
      .function = power,
      .integer = power_of_integers,
      .dtypes = float_dtypes,
      .fills = {positive, uniform, exact, halves, wide, sweep, extremes, special, outliers, sparse},
      .contract_words = {.functions = {Function::pow, Function::exp, Function::log}},
  }));
  catalogue.add(binary_op({
      .name = "prelu",
      .summary = "a * b where a is negative, and a elsewhere.",
      .bound = one_rounding,
      .function = prelu,
      .integer = [](uint64_t a, uint64_t b) { return is_negative(a) ? a * b : a; },
      .dtypes = float_dtypes,
      .fills = {uniform, wide, sweep, extremes, special, outliers, sparse},
  }));
}

}  // namespace

void add_binary_ops(Catalogue& catalogue) {
  add_arithmetic(catalogue);
  add_extremes_and_distance(catalogue);
  add_comparisons(catalogue);
  add_float_ops(catalogue);
}

}  // namespace assay
