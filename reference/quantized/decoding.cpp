#include "reference/quantized/decoding.h"

#include <assay/rounding.h>

#include <cmath>

#include "framework/tensor/block_formats.h"

namespace assay {

// The 11 bits of a scale, the 7 of a group's and the 5 of a level fit in f32, in any order.
Bounded decoded(const Tensor& blocks, int64_t index) {
  const double value = blocks.real(index);
  const BlockFormat& format = block_format(blocks.dtype());
  if (!std::isfinite(value)) return {.value = value, .may_overflow = true};
  if (!format.offset_byte) {
    // mxfp4's least scales are subnormal in f32, where they may be flushed.
    const bool may_be_flushed = std::abs(value) < 12 * float_format(DType::f32).min_normal;
    return {value, may_be_flushed ? std::abs(value) : 0};
  }
  double parts = 0;
  read_blocks(blocks, BlockQuantity::parts, index, {&parts, 1});
  return {value, 3 * f32_unit * parts};
}

}  // namespace assay
