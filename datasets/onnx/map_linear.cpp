// Matrix products.
#include <span>
#include <utility>

#include "datasets/onnx/map_attention.h"
#include "datasets/onnx/mappings.h"

namespace assay::onnx {
namespace {

using Role = Operand::Role;

// x[..., K] by w[N, K].
Layer fully_connected(const Operand& x, const Operand& w) {
  Shape shape = x.type.shape;
  const int64_t rows = element_count(std::span(shape).first(shape.size() - 1));
  const int64_t depth = std::exchange(shape.back(), w.type.shape[0]);
  return {"fully_connected",
          {x.reshaped({rows, depth}), w.as(Role::weight)},
          "",
          {{.reshape = reshape_to(shape)}}};
}

// NumPy's product, in which a vector is a matrix whose added axis goes again afterwards.
Layer product(Operand a, Operand b, bool b_is_constant) {
  if (a.type.rank() == 0 || b.type.rank() == 0) decline("an operand is a scalar");
  if (b_is_constant && b.type.rank() == 2) return fully_connected(a, b.permuted({1, 0}));
  const bool a_is_vector = a.type.rank() == 1;
  const bool b_is_vector = b.type.rank() == 1;
  if (a_is_vector) a = a.reshaped({1, a.type.shape[0]});
  if (b_is_vector) b = b.reshaped({b.type.shape[0], 1});
  const auto without_added_axes = [=](Shape shape) {
    if (a_is_vector) shape.erase(shape.end() - 2);
    if (b_is_vector) shape.pop_back();
    return shape;
  };
  return {"matmul", {a, b}, "", {{.reshape = without_added_axes}}};
}

Layers matmul(Step& step) {
  return {product(operand(step, 0), operand(step, 1), step.input(1).constant)};
}

Layers quantized_matmul(Step& step) {
  Layer layer = product(quantized(step, 0, {.scale = 1, .zero_point = 2}),
                        quantized(step, 3, {.scale = 4, .zero_point = 5}), step.input(3).constant);
  layer.out = quantized_type(step, operand(step, 7).type, {.scale = 6, .zero_point = 7});
  layer.results[0].element = step.input(7).element;
  return {layer};
}

Layers integer_matmul(Step& step) {
  Layer layer = product(quantized(step, 0, {.zero_point = 2}),
                        quantized(step, 1, {.zero_point = 3}), step.input(1).constant);
  layer.out = {DType::s32};
  layer.results[0].element = Element::s32;
  return {layer};
}

Layers gemm(Step& step) {
  step.ignore({"broadcast"});
  const bool has_bias = step.has_input(2);
  const double beta = step.real("beta", 1);
  if (step.real("alpha", 1) != 1 || (beta != 1 && has_bias)) {
    decline("an alpha or beta other than 1 has no counterpart");
  }
  if (step.rank(0) == 0 || step.rank(1) != 2) decline("A is a scalar, or B is not a matrix");
  Operand a = operand(step, 0);
  const Operand b = operand(step, 1);
  const bool transpose_a = step.integer("transA", 0) != 0 && step.rank(0) > 1;
  const bool transpose_b = step.integer("transB", 0) != 0;
  if (!has_bias && !step.input(1).constant && step.rank(0) > 1) {
    return {
        {"matmul", {a, b}, fmt::format("transpose_a={} transpose_b={}", transpose_a, transpose_b)}};
  }
  if (transpose_a) {
    Integers order = first_axes(step.rank(0));
    std::swap(order[order.size() - 2], order.back());
    a = a.permuted(order);
  }
  const Operand w = transpose_b ? b : b.permuted({1, 0});
  Layer layer = fully_connected(a, w);
  if (has_bias) {
    layer.inputs.push_back(operand(step, 2).broadcast({w.type.shape[0]}).as(Role::bias));
  }
  return {layer};
}

}  // namespace

void add_linear_mappings(Mappings& mappings) {
  mappings["MatMul"] = matmul;
  mappings["QLinearMatMul"] = quantized_matmul;
  mappings["MatMulInteger"] = integer_matmul;
  mappings["Gemm"] = gemm;
  mappings["Attention"] = standard_attention;
}

}  // namespace assay::onnx
