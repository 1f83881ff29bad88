// The values of masks, as models make them.
#pragma once

#include <assay/op.h>

#include "framework/op/indexing.h"
#include "reference/products/product_sums.h"

namespace assay {

// Under the fill `uniform`, which benchmarks use, one element in so many is hidden.
inline constexpr int64_t hidden_one_in = 8;

struct MaskLayout {
  Rows rows;             // of the mask itself, along the axis of the softmax
  int64_t queries = 1;   // so many consecutive rows belong to one sequence
  Range positions = {};  // those that nothing else hides, where an edge can show
};

// Hides some elements of a filled mask. A float that stays visible keeps its value, as a bias.
void shape_mask(Tensor& mask, const MaskLayout& layout, Fill fill, Random& random);

// For a turn.
void hide_nothing(Tensor& mask);

}  // namespace assay
