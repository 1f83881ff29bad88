// Consecutive elements of a tensor, read several times faster than one by one.
#pragma once

#include <assay/tensor.h>

#include <cstdint>
#include <span>

namespace assay {

// As Tensor::stored and Tensor::real, from the flat index `first` on.
void read_stored(const Tensor& tensor, int64_t first, std::span<double> values);
void read_reals(const Tensor& tensor, int64_t first, std::span<double> values);

}  // namespace assay
