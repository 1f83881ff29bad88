// The scales that each fill gives to the blocks of quantized weights.
#pragma once

#include <assay/fill.h>

namespace assay {

// It uses only exactly rounded operations, and every scale is finite in f16.
class ScaleDraw {
 public:
  explicit ScaleDraw(Fill fill) : fill_(fill) {}

  void start_row(Random& random);
  // For a block whose codes reach `top`. Under most fills its weights are then at most 1.
  double next(double top, Random& random) const;

 private:
  Fill fill_;
  int row_exponent_ = 0;
};

}  // namespace assay
