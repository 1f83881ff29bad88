#pragma once

#include <assay/tensor.h>

#include <memory>

namespace assay::onnx {

// A tensor of zeros, but for the values. Each has a flat index, or a row of coordinates.
// Throws InputError.
std::shared_ptr<const Tensor> expand_sparse(const Tensor& values, const Tensor& indices,
                                            const Shape& shape);

}  // namespace assay::onnx
