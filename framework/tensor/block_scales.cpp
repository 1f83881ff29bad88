#include "framework/tensor/block_scales.h"

#include <cmath>

namespace assay {

// Rows differ as a whole, or the largest scale in each would hide the others. Real models have
// scales that are subnormal in f16.
void ScaleDraw::start_row(Random& random) {
  if (fill_ != Fill::trend && fill_ != Fill::sweep) return;
  const bool is_subnormal = random.one_in(3);
  row_exponent_ =
      static_cast<int>(is_subnormal ? random.integer(-20, -14) : random.integer(-13, 3));
}

double ScaleDraw::next(double top, Random& random) const {
  const double sign = random.one_in(2) ? -1 : 1;
  const double size = random.real(0.25, 1);
  switch (fill_) {
    case Fill::exact:
      return random.one_in(2) ? sign : 2 * sign;
    case Fill::signs:
      return sign;
    case Fill::positive:
    case Fill::maximum:
      return size / top;
    case Fill::negative:
      return -size / top;
    case Fill::trend:
    case Fill::sweep:
      return sign * std::ldexp(size, row_exponent_);
    case Fill::sparse:
      return random.one_in(3) ? 0 : sign * size / top;
    case Fill::outliers:
      return sign * std::ldexp(size / top, random.one_in(8) ? 8 : 0);
    default:
      return sign * size / top;
  }
}

}  // namespace assay
