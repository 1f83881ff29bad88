// Products on weights of a few bits, with a scale for each block.
#include <assay/schema.h>

#include <algorithm>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

using Role = Operand::Role;

constexpr size_t zero_points_input = 3;  // of matmul_nbits

DType unsigned_dtype(int64_t bits) {
  if (bits == 2) return DType::u2;
  if (bits == 4) return DType::u4;
  if (bits != 8) decline("no dtype has {} bits", bits);
  return DType::u8;
}

int64_t positive_attribute(Step& step, std::string_view name) {
  const int64_t value = step.integer(name);
  if (value < 1 || value > INT32_MAX) decline("{}={} is out of range", name, value);
  return value;
}

Layers matmul_nbits(Step& step) {
  // It allows a kernel to quantize A, which is a matter for that kernel's contract.
  step.ignore({"accuracy_level"});
  step.require_default("weight_prepacked", 0);
  if (step.has_input(4)) decline("g_idx, which reorders the blocks, has no counterpart");
  const int64_t bits = step.integer("bits", 4);
  const int64_t columns = positive_attribute(step, "N");
  const int64_t depth = positive_attribute(step, "K");
  const int64_t block = positive_attribute(step, "block_size");
  const Shape each_block{columns, (depth + block - 1) / block};

  Layer layer = rows_by_weights("matmul_nbits", operand(step, 0),
                                unpacked_rows(step, 1, bits, columns, depth));
  layer.params = fmt::format("block={}", block);
  layer.inputs.push_back(operand(step, 2).reshaped(each_block));
  if (step.has_input(3)) {
    const bool is_packed = step.input(3).element == Element::u8;
    layer.inputs.push_back(is_packed ? unpacked_rows(step, 3, bits, columns, each_block[1])
                                     : operand(step, 3).reshaped(each_block));
  }
  if (step.has_input(5)) add_bias(layer, operand(step, 5));
  return {layer};
}

std::optional<Layer> dequantizing_product(const Operand& x, Step& step, bool is_transposed) {
  const Operand codes = operand(step, 0);
  const int64_t block = step.integer("block_size", 0);
  const bool is_8_bits = codes.type.dtype == DType::u8 || codes.type.dtype == DType::s8;
  if (codes.type.rank() != 2 || !(is_packed(codes.type.dtype) || (is_8_bits && block > 0))) {
    return std::nullopt;
  }
  const auto by_columns = [&](const Operand& matrix) {
    return is_transposed ? matrix : matrix.permuted({1, 0});
  };
  const Operand w = by_columns(codes);
  const int64_t columns = w.type.shape[0];
  const bool runs_along_depth = axis_in(step.integer("axis", 1), 2) == (is_transposed ? 1 : 0);
  const bool is_single = element_count(step.shape(1)) == 1 && block == 0;
  if (!is_single && runs_along_depth != (block > 0)) return std::nullopt;
  if (block != 16 && block % 32 != 0) return std::nullopt;

  // Without blocks, a whole column is one.
  const auto of_each_block = [&](const Operand& list) {
    return block > 0 ? by_columns(list) : list.broadcast({columns}).reshaped({columns, 1});
  };
  const int64_t whole_column = std::max<int64_t>((w.type.shape[1] + 31) / 32, 1) * 32;
  Layer layer = rows_by_weights("matmul_nbits", x, w);
  layer.params = fmt::format("block={}", block > 0 ? block : whole_column);
  layer.inputs.push_back(of_each_block(operand(step, 1)));
  const TensorType zeros{w.type.dtype, layer.inputs[2].type.shape};
  if (step.has_input(2)) {
    layer.inputs.push_back(of_each_block(operand(step, 2)));
  } else if (integer_range(w.type.dtype).min == 0) {
    // Here they default to 0, and in matmul_nbits to the middle of the range.
    layer.inputs.push_back(computed_operand(step, zeros, [](int64_t) { return 0.0; }));
  }
  return layer;
}

}  // namespace

Operand unpacked_rows(const Step& step, size_t index, int64_t bits, int64_t rows, int64_t length) {
  const Operand bytes = operand(step, index);
  const DType dtype = unsigned_dtype(bits);
  if (bytes.type.dtype != DType::u8 || rows < 1 || bytes.type.size() % rows != 0) {
    decline("input {} does not hold {} rows of bytes", index, rows);
  }
  Operand padded{{dtype, {rows, bytes.type.size() / rows * 8 / bits}}};
  if (bytes.elements) padded.elements = tensor_of(padded.type, bytes.elements->bytes());
  return sliced(padded, 1, 0, length);
}

std::optional<Layer> on_dequantized_weight(const Operand& x, const Value& weight,
                                           bool is_transposed) {
  if (!weight.dequantization) return std::nullopt;
  Step step = *weight.dequantization;
  return dequantizing_product(x, step, is_transposed);
}

void add_bias(Layer& layer, const Operand& bias) {
  if (layer.op == "matmul_nbits" && layer.inputs.size() == zero_points_input) {
    layer.inputs.push_back(absent_operand());
  }
  layer.inputs.push_back(bias.broadcast({layer.inputs[1].type.shape[0]}).as(Role::bias));
}

void add_packed_weight_mappings(Mappings& mappings) {
  mappings["com.microsoft.MatMulNBits"] = matmul_nbits;
}

}  // namespace assay::onnx
