// NumPy's .npy files.
#pragma once

#include <assay/tensor.h>

#include <optional>
#include <string>
#include <string_view>

namespace assay {

// The array in row-major order, as stored values of `dtype`. Throws InputError if the file is
// damaged, holds a value that `dtype` cannot store, or has integers that may be a float's bits.
Tensor parse_npy(std::string_view contents, DType dtype);
// How many items it has, if they are uint8.
std::optional<int64_t> npy_byte_count(std::string_view contents);
// Quantized tensors are written as their stored integers, and a dtype that the format lacks,
// such as bf16, as f32.
std::string npy_contents(const Tensor& tensor);

}  // namespace assay
