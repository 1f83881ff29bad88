// The errors of elementary functions, under a kernel's contract. They are counted in u.
#pragma once

#include <assay/rounding.h>

#include <cmath>
#include <initializer_list>

namespace assay {

inline Bounded relative(double value, double roundings, const Call& call) {
  return rounded(value, roundings, call.arithmetic);
}

inline Bounded absolute(double value, double roundings, const Call& call) {
  return {value, std::isfinite(roundings) ? roundings * call.arithmetic.format.unit : 0};
}

// What the kernel's approximations of these add to a relative error.
inline double excess(std::initializer_list<Function> functions, const Call& call) {
  double total = 0;
  for (const Function function : functions) {
    if (call.arithmetic.shortcuts.approximates(function)) {
      total += excess_error(function, call.arithmetic);
    }
  }
  return total;
}

inline double error_of_exp(double x, const Call& call) {
  return exp_error(x) + excess({Function::exp}, call);
}

// exp(x) is 2^n times a polynomial, and a term of that may be subnormal and flushed.
inline Bounded with_flushed_term(Bounded result, const Call& call) {
  result.bound += 2 * call.arithmetic.format.min_normal;
  return result;
}

// An odd function may be taken as x P(x^2) / Q(x^2). Near 0 the numerator is rounded among f32's
// subnormals, and a Q(0) as small as 2^-10 magnifies that.
inline Bounded odd_rational(double value, double error, const Call& call) {
  constexpr double of_numerator = 0x1p-149 / 0x1p-10;
  Bounded result = relative(value, error, call);
  if (value != 0) result.bound += of_numerator;
  return result;
}

}  // namespace assay
