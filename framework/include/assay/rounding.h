// The rounding errors that bounds are made of. u is the unit roundoff of the kernel's arithmetic.
#pragma once

#include <assay/op.h>

#include <cmath>
#include <cstdint>

namespace [[gnu::visibility("default")]] assay {

inline constexpr double f32_unit = 0x1p-24;

// What a device is allowed, in ulp; docs/checking.md gives the source. An ulp is at most 2u of the
// value, so a function's relative error is at most 2 * allowance * u.
namespace ulp {
inline constexpr double divide = 2.5;
inline constexpr double sqrt = 3;
inline constexpr double exp = 3;
inline constexpr double log = 3;
inline constexpr double sin = 4;
inline constexpr double tanh = 5;
inline constexpr double erf = 16;
inline constexpr double pow = 16;
}  // namespace ulp

// The relative errors of single operations, in u.
inline constexpr double add_error = 1;
inline constexpr double multiply_error = 1;
// A quotient may be taken as a product with a reciprocal.
inline constexpr double divide_error = 2 * ulp::divide + multiply_error;
// log(x) may be taken as log2(x) * log(2), with that constant rounded.
inline constexpr double log_error = 2 * ulp::log + 2;
// exp(x) may be taken as exp2(x * log2(e)). Beyond 128 it has left the range of f32.
inline double exp_error(double x) { return 2 * ulp::exp + 2 * std::fmin(std::abs(x), 128); }

// What a kernel's FUNCTION.ulp adds to the function's usual relative error, in u. Add it wherever a
// bound counts that error.
double excess_error(Function function, const Arithmetic& arithmetic);

// A result that is within `roundings` * u of its true value, relatively.
inline Bounded rounded(double value, double roundings, const Arithmetic& arithmetic) {
  const double size = std::isfinite(value) ? std::abs(value) : 0;
  return {value, roundings * arithmetic.format.unit * size};
}

// A result of one f32 operation: exact if f32 holds it, and otherwise rounded once.
inline Bounded in_f32(double value) {
  const bool exact = !std::isfinite(value) || round_to(DType::f32, value) == value;
  return {value, exact ? 0 : f32_unit * std::abs(value)};
}

// The error of rounding a value at that point, for with_error: none, unless the kernel declares it.
Bounded rounding_error(RoundingPoint point, const Bounded& value, const Arithmetic& arithmetic);
// Adds an error that is independent of the result's own. Its `value` is not read.
Bounded with_error(Bounded result, const Bounded& error);

// Allows what either allows, and what lies between.
Bounded either(const Bounded& first, const Bounded& second);
// Multiplies a result and its errors by a positive factor.
Bounded scaled(Bounded result, double factor);

// Multiplying by one rounds nothing.
inline bool is_power_of_two(double value) {
  int exponent = 0;
  return std::frexp(value, &exponent) == 0.5;
}

// An output element that is an element of x, unchanged. It is exact, to 64 bits, unless the
// output's quantization differs.
Bounded copy_of(const Tensor& x, int64_t index, const TensorType& output);

// An integer result reduced to the low bits that `dtype` keeps.
int64_t wrap_to(DType dtype, uint64_t value);

}  // namespace assay
