#include "opencl/normalization/mask_axes.h"

namespace assay::opencl {

MaskAxes::MaskAxes(const Tensor& mask, const Tensor& x) : format(format_of(mask)) {
  require(x.rank() <= most, "needs a rank of 8 or less");
  for (int axis = -1; axis >= -x.rank(); --axis) {
    if (x.dim(axis) == 1) continue;
    const bool repeats = -axis > mask.rank() || mask.dim(axis) == 1;
    const int64_t stride = repeats ? 0 : mask.stride(axis);
    if (count > 0 && stride == sizes[count - 1].value * strides[count - 1]) {
      sizes[count - 1] = Divisor(sizes[count - 1].value * x.dim(axis));
      continue;
    }
    sizes[count] = Divisor(x.dim(axis));
    strides[count++] = stride;
  }
  count = std::max(count, 1);
}

}  // namespace assay::opencl
