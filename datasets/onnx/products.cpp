#include "datasets/onnx/products.h"

#include <algorithm>
#include <span>
#include <utility>

namespace assay::onnx {
namespace {

Layer gemm_product(Step& step) {
  if (step.rank(0) == 0 || step.rank(1) != 2) decline("A is a scalar, or B is not a matrix");
  const Operand a = operand(step, 0);
  const Operand b = operand(step, 1);
  const bool transpose_a = step.integer("transA", 0) != 0 && step.rank(0) > 1;
  const bool transpose_b = step.integer("transB", 0) != 0;
  if (!step.has_input(2) && !step.input(1).constant && step.rank(0) > 1) {
    return {
        "matmul", {a, b}, fmt::format("transpose_a={} transpose_b={}", transpose_a, transpose_b)};
  }
  const Operand x = transpose_a ? transposed(a) : a;
  if (auto layer = on_dequantized_weight(x, step.input(1), transpose_b)) return *layer;
  return rows_by_weights("fully_connected", x, transpose_b ? b : transposed(b));
}

bool is_one_row(const Shape& shape) {
  return shape.empty() || element_count(shape) == shape.back();
}

}  // namespace

Operand transposed(const Operand& x) {
  if (x.type.rank() < 2) decline("an operand is no matrix");
  Integers order = first_axes(x.type.rank());
  std::swap(order[order.size() - 2], order.back());
  return x.permuted(order);
}

Layer rows_by_weights(std::string op, const Operand& x, const Operand& w) {
  Shape shape = x.type.shape;
  if (shape.empty() || w.type.rank() != 2)
    decline("its input is a scalar, or its weight no matrix");
  const int64_t rows = element_count(std::span(shape).first(shape.size() - 1));
  const int64_t depth = std::exchange(shape.back(), w.type.shape[0]);
  return {std::move(op),
          {x.reshaped({rows, depth}), w.as(Operand::Role::weight)},
          "",
          {{.reshape = reshape_to(shape)}}};
}

// A vector is a matrix whose added axis goes again afterwards.
Layer numpy_product(Operand a, Operand b, bool b_is_constant) {
  if (a.type.rank() == 0 || b.type.rank() == 0) decline("an operand is a scalar");
  const bool is_weight = b_is_constant || b.type.quantization.per_channel();
  if (is_weight && b.type.rank() == 2) return rows_by_weights("fully_connected", a, transposed(b));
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

Operand quantized_weights(const Step& step, size_t index, const QuantizationInputs& inputs) {
  const size_t scale = inputs.scale.value();
  if (step.input(0).elements || element_count(step.shape(scale)) == 1)
    return quantized(step, index, inputs);
  Step without_scales = step;
  without_scales.inputs[scale]->elements = nullptr;
  return quantized(without_scales, index, inputs);
}

Operand add_gemm(Chain& chain, Step& step) {
  step.ignore({"broadcast"});
  const double alpha = step.real("alpha", 1);
  const double beta = step.real("beta", 1);
  Layer product = gemm_product(step);
  if (!step.has_input(2)) return chain.add_scaling(chain.add(std::move(product)), alpha);
  if (alpha == 1 && beta == 1 && is_one_row(step.shape(2))) {
    add_bias(product, operand(step, 2));
    return chain.add(std::move(product));
  }
  const Operand scaled = chain.add_scaling(chain.add(std::move(product)), alpha);
  const Operand sum = chain.add({"add", {scaled, chain.add_scaling(operand(step, 2), beta)}});
  if (sum.type.shape != scaled.type.shape) decline("C is larger than the product");
  return sum;
}

}  // namespace assay::onnx
