// The layers that ONNX's matrix products and ONNX Runtime's share.
#pragma once

#include <optional>

#include "datasets/onnx/chain.h"

namespace assay::onnx {

// With its last two axes swapped.
Operand transposed(const Operand& x);
// `op` on x[..., K] as rows, and w[N, K].
Layer rows_by_weights(std::string op, const Operand& x, const Operand& w);
// NumPy's product. A matrix b that is constant is a weight.
Layer numpy_product(Operand a, Operand b, bool b_is_constant);
// x[..., K] by a constant that DequantizeLinear makes of blocks or of packed integers, as
// matmul_nbits. Empty for any other weight. It is [K, N], or [N, K] if `is_transposed`.
std::optional<Layer> on_dequantized_weight(const Operand& x, const Value& weight,
                                           bool is_transposed);
// Adds bias[N] to fully_connected or matmul_nbits.
void add_bias(Layer& layer, const Operand& bias);
// Adds the layers of a Gemm, and gives its result.
Operand add_gemm(Chain& chain, Step& step);

// As `quantized`, for the weights of a product with a float result. In a model their scales for
// each channel are typical ones, so that layers of one shape share a short line.
Operand quantized_weights(const Step& step, size_t index, const QuantizationInputs& inputs);
// The input `index`, whose bytes hold `rows` rows of integers of `bits`, as [rows, length]. Any
// padding at the end of a row is dropped.
Operand unpacked_rows(const Step& step, size_t index, int64_t bits, int64_t rows, int64_t length);

}  // namespace assay::onnx
