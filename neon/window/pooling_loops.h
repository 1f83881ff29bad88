// The pooling inner loops.
#pragma once

#include <assay/plugin.h>

#include "neon/gemm/operand.h"

namespace assay::neon {

// Neighbouring output pixels whose windows, less their padding, have one shape. Steps are in bytes.
struct PoolingRun {
  Source windows;  // the first tap of each
  Target output;
  int64_t pixels;
  int64_t pixel_bytes;
  int64_t height;
  int64_t width;
  int64_t row_step;
  int64_t column_step;
  float divisor;  // of an average

  // For Q8.
  int32_t zero_point;
  float scale;  // of the input over that of the output
  Finish finish;
};

using PoolingLoop = void (*)(const PoolingRun&);

// `requantizes` says whether the output's quantization differs from the input's.
PoolingLoop max_loop(AssayDType dtype, bool requantizes);
// In f16 arithmetic, which needs the fp16 extension.
PoolingLoop half_max_loop();
PoolingLoop half_average_loop();
// A Q8 window may have up to 2^23 taps.
PoolingLoop average_loop(AssayDType dtype, int64_t taps);

}  // namespace assay::neon
