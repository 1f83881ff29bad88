// A product's weights as lines, however they are coded.
#pragma once

#include <functional>

#include "reference/products/product_sums.h"

namespace assay {

// What float activations may be multiplied by, beside floats.
inline constexpr DTypeSet byte_weight_dtypes = q8_dtypes + DTypeSet{DType::qsymm8};
inline constexpr DTypeSet any_float_dtypes = float_dtypes + storage_float_dtypes;

struct CodedWeights {
  LineReader values;
  // |scale·code| + |offset|, since kernels sum those apart and they cancel. Empty for floats.
  LineReader parts = {};
  // Empty, unless the format has an offset or a bias for each `offset_group` weights.
  LineReader offsets = {};
  int64_t offset_group = 1;
};

// Reads consecutive elements of one line, from the one at `first`.
using PartReader = std::function<void(int64_t line, int64_t first, std::span<double> values)>;
LineReader line_by_line(PartReader read);

// The lines along the last axis of a tensor of any dtype, which must outlive them.
CodedWeights weights_of(const Tensor& w);

}  // namespace assay
