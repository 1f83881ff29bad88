// The functions that a norm may divide by a root with.
#pragma once

#include <assay/rounding.h>

#include <array>

namespace assay {

inline constexpr std::array root_functions{Function::rsqrt, Function::sqrt, Function::divide};

// What the kernel's approximations of them add to the quotient's relative error, in u.
inline double root_excess(const Arithmetic& arithmetic) {
  double total = 0;
  for (const Function function : root_functions) total += excess_error(function, arithmetic);
  return total;
}

}  // namespace assay
