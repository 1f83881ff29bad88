// Axes for the ops that have weights and a bias.
#pragma once

#include <assay/dataset.h>

namespace assay {

// "dtype", with the "weights" and "bias" that go with it: each listed dtype once. The scales keep
// short sums near 1, where clamps bite.
Dataset layer_dtypes();
// The other weights that 8-bit inputs take: symmetric, for the tensor or for each channel.
Dataset symmetric_weights();
// 8-bit types with zero points at the ends of their range, which make the largest products.
Dataset lopsided_weights();

// "clamp": none, the usual activations, and limits that no quantized step or f16 holds.
Dataset clamps();
// "out": quantizations for an 8-bit layer that saturate, or make its multiplier a power of two,
// above 1 or tiny. They have x's dtype, "q".
Dataset requantizations();

}  // namespace assay
