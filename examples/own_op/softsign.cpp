// An op that assay lacks, as a library for the stock program:
//   assay validate --ops libsoftsign.so --plugin libsoftsign_kernel.so
#include <assay/elementwise.h>
#include <assay/main.h>
#include <assay/rounding.h>

#include <cmath>

namespace {

using namespace assay;

Bounded softsign(double x, const Call& call) {
  Bounded y = rounded(x / (1 + std::abs(x)), add_error + divide_error, call.arithmetic);
  // A kernel may multiply by the divisor's reciprocal, which for a huge x is flushed to 0.
  if (std::isfinite(x) && std::abs(x) * call.arithmetic.format.min_normal >= 1) y.bound = 1;
  return y;
}

}  // namespace

ASSAY_OPS(extension) {
  extension.ops.push_back(unary_op({
      .name = "softsign",
      .summary = "x / (1 + |x|).",
      .bound = "7u·|y|, for the sum and the division.",
      .function = softsign,
      .dtypes = {DType::f32},
  }));
  extension.cases.push_back("softsign f32:3=0,1,-3 expect=0,0.5,-0.75");
}
