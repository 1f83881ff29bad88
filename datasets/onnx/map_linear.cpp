// Matrix products.

#include "datasets/onnx/map_attention.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

Layers matmul(Step& step) {
  if (auto layer =
          on_dequantized_weight(operand(step, 0), step.input(1), /*is_transposed=*/false)) {
    return {*layer};
  }
  return {numpy_product(operand(step, 0), operand(step, 1), step.input(1).constant)};
}

Layers quantized_matmul(Step& step) {
  Layer layer =
      numpy_product(quantized(step, 0, {.scale = 1, .zero_point = 2}),
                    quantized(step, 3, {.scale = 4, .zero_point = 5}), step.input(3).constant);
  layer.out = quantized_type(step, operand(step, 7).type, {.scale = 6, .zero_point = 7});
  layer.results[0].element = step.input(7).element;
  return {layer};
}

Layers integer_matmul(Step& step) {
  Layer layer = numpy_product(quantized(step, 0, {.zero_point = 2}),
                              quantized(step, 1, {.zero_point = 3}), step.input(1).constant);
  layer.out = {DType::s32};
  layer.results[0].element = Element::s32;
  return {layer};
}

Layers gemm(Step& step) {
  Chain chain(step);
  add_gemm(chain, step);
  return chain.finish();
}

}  // namespace

void add_linear_mappings(Mappings& mappings) {
  mappings["MatMul"] = matmul;
  mappings["QLinearMatMul"] = quantized_matmul;
  mappings["MatMulInteger"] = integer_matmul;
  mappings["Gemm"] = gemm;
  mappings["Attention"] = standard_attention;
  mappings["ai.onnx.preview.FlexAttention"] = flex_attention;
}

}  // namespace assay::onnx
