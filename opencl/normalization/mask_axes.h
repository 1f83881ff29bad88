#pragma once

#include <array>

#include "opencl/common/divisor.h"
#include "opencl/runtime/format.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// MaskAxes in mask_axes.cl: the axes of x, innermost first, with the mask's strides. Those
// that the mask crosses alike are merged.
struct MaskAxes {
  static constexpr int most = 8;

  MaskAxes(const Tensor& mask, const Tensor& x);

  std::array<Divisor, most> sizes;
  std::array<int64_t, most> strides = {};
  Format format;
  int32_t count = 0;
};

}  // namespace assay::opencl
