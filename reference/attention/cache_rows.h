// Writing keys and values, which are floats or q8_0.
#pragma once

#include <assay/tensor.h>

#include <span>

namespace assay {

// A block that holds any of the elements is quantized anew, and keeps the sign of its scale.
void write_cached(Tensor& cache, int64_t first, std::span<const double> values);

void fill_cache(Tensor& cache, double value);

}  // namespace assay
