#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/parts.h"
#include "framework/support/text.h"
#include "framework/tensor/block_scales.h"
#include "framework/tensor/stretch.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/quantized/coded_inputs.h"
#include "reference/quantized/coded_product.h"

namespace assay {
namespace {

enum Operand : uint8_t { activations, codes, scales, zero_points, bias };

constexpr DTypeSet code_dtypes = packed_dtypes + DTypeSet{DType::u8, DType::s8};

double middle_code(DType dtype) {
  const IntegerRange range = integer_range(dtype);
  return static_cast<double>(range.min + range.max + 1) / 2;
}

// The shape 0 stands for zero points that are left out before a bias.
bool has_zero_points(const auto& inputs, const auto& shape_of) {
  return inputs.size() > zero_points && std::invoke(shape_of, inputs[zero_points]) != Shape{0};
}

void resolve(Signature& signature) {
  const std::vector<TensorType>& inputs = signature.inputs;
  const TensorType& x = inputs[activations];
  const TensorType& w = inputs[codes];
  require_dtype(x, "x", float_dtypes);
  require_dtype(w, "w", code_dtypes);
  require_min_rank(x, "x", 2);
  require_rank(w, "w", 2);
  if (x.shape.back() != w.shape[1]) {
    refuse("x has rows of {} but w has rows of {}; w is [outputs, inputs]", x.shape.back(),
           w.shape[1]);
  }
  require_range(signature.params, "block", 16, 1 << 30);
  const int64_t block = signature.params.integer("block");
  if (block != 16 && block % 32 != 0) refuse("block must be 16 or a multiple of 32, not {}", block);

  const Shape groups{w.shape[0], parts_of(w.shape[1], block)};
  require_dtype(inputs[scales], "scales", float_dtypes);
  require_shape(inputs[scales], "scales", groups);
  if (inputs.size() > zero_points) {
    require_dtype(inputs[zero_points], "zero_points", float_dtypes + DTypeSet{w.dtype});
  }
  if (has_zero_points(inputs, &TensorType::shape)) {
    require_shape(inputs[zero_points], "zero_points", groups);
  }
  if (inputs.size() > bias) {
    require_dtype(inputs[bias], "bias", {x.dtype, DType::f32});
    require_shape(inputs[bias], "bias", {w.shape[0]});
  }
  Shape shape = x.shape;
  shape.back() = w.shape[0];
  signature.outputs = {{x.dtype, shape}};
}

// `combine(code, zero point, scale)` for each weight.
template <typename Combine>
LineReader lines_of(const Call& call, Combine combine) {
  const std::span<const Tensor> inputs = call.inputs;
  const int64_t block = call.params.integer("block");
  const bool has_own_zeros = has_zero_points(inputs, &Tensor::shape);
  const double middle = middle_code(inputs[codes].dtype());
  return line_by_line([=](int64_t line, int64_t first, std::span<double> values) {
    read_stored(inputs[codes], line * inputs[codes].shape()[1] + first, values);
    while (!values.empty()) {
      const int64_t group = line * inputs[scales].shape()[1] + first / block;
      const double zero = has_own_zeros ? inputs[zero_points].stored(group) : middle;
      const double scale = inputs[scales].stored(group);
      const int64_t count = std::min(block - first % block, std::ssize(values));
      for (double& value : values.first(count)) value = combine(value, zero, scale);
      values = values.subspan(count);
      first += count;
    }
  });
}

CodedLayer layer_of(const Call& call) {
  const auto value = [](double code, double zero, double scale) { return (code - zero) * scale; };
  // A kernel may first move codes and zero points by half their range, to change their sign.
  const IntegerRange range = integer_range(call.inputs[codes].dtype());
  const auto span = static_cast<double>(range.max - range.min + 1);
  const auto parts = [span](double code, double zero, double scale) {
    return std::abs(scale) * std::max(std::abs(code) + std::abs(zero), span);
  };
  const Tensor* const own_bias = call.inputs.size() > bias ? &call.inputs[bias] : nullptr;
  return {.call = call,
          .weights = {.values = lines_of(call, value), .parts = lines_of(call, parts)},
          .finish = Epilogue(call, own_bias),
          .operands = call.arithmetic.shortcuts.operands};
}

void draw_any(Tensor& tensor, Random& random) {
  for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(random.bits());
}

// Weights have every code, unless the fill is about their sign or their ends.
void adjust_codes(Tensor& w, const Signature&, Fill fill, Random& random) {
  if (fill == Fill::uniform || fill == Fill::extremes || fill == Fill::maximum) return;
  if (fill != Fill::positive && fill != Fill::signs) return draw_any(w, random);
  const auto middle = static_cast<int64_t>(middle_code(w.dtype()));
  const int64_t top = integer_range(w.dtype()).max;
  for (int64_t i = 0; i < w.size(); ++i) {
    w.set_integer(i, fill == Fill::signs ? middle + (random.one_in(2) ? top - middle : middle - top)
                                         : random.integer(middle + 1, top));
  }
}

void adjust_scales(Tensor& tensor, const Signature& signature, Fill fill, Random& random) {
  const double top = std::ldexp(1, element_bits(signature.inputs[codes].dtype) - 1);
  ScaleDraw draw(fill);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (i % tensor.shape()[1] == 0) draw.start_row(random);
    tensor.set_real(i, draw.next(top, random));
  }
}

void adjust_zero_points(Tensor& tensor, const Signature& signature, Fill fill, Random& random) {
  const DType dtype = signature.inputs[codes].dtype;
  const IntegerRange range = integer_range(dtype);
  const bool has_fractions = is_float(tensor.dtype()) && fill != Fill::exact;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    auto zero = static_cast<double>(random.integer(range.min, range.max));
    if (has_fractions) zero += random.real(-0.5, 0.5);
    if (fill == Fill::extremes)
      zero = static_cast<double>(random.one_in(2) ? range.min : range.max);
    if (fill == Fill::signs || fill == Fill::positive) zero = middle_code(dtype);
    tensor.set_stored(i, zero);
  }
}

// Weights are of one size, the largest, beside which their parts are least.
Sums sums(const Signature& signature) {
  Sums sums = coded_sums(signature);
  const DType dtype = signature.inputs[codes].dtype;
  sums.gain = static_cast<double>(integer_range(dtype).max) - middle_code(dtype);
  sums.fill = [signature, fill_x = sums.fill](std::span<Tensor> inputs, const Turn& turn) {
    fill_x(inputs, turn);
    Random in_every_turn(1);
    adjust_codes(inputs[codes], signature, Fill::signs, in_every_turn);
    if (inputs.size() > zero_points) {
      adjust_zero_points(inputs[zero_points], signature, Fill::signs, in_every_turn);
    }
  };
  return sums;
}

void draw_matmul_nbits(Draw& draw) {
  const int64_t block = draw.one_of("block", {32, 32, 32, 128, 128, 64, 16, 256, 96});
  draw.set("block", {block});
  const bool has_whole_blocks = !draw.one_in("partial block", 3);
  const int64_t depth = has_whole_blocks ? block * draw.size("blocks") : draw.size("depth");
  const int64_t columns = draw.size("columns");
  const Shape groups{columns, parts_of(depth, block)};
  const Shape zeros = draw.one_in("no zero points", 4) ? Shape{0} : groups;
  draw.outline.inputs = {
      {draw_product_rows(draw), depth}, {columns, depth}, groups, zeros, {columns}};
  draw.outline.oracle_effort = coded_oracle_effort;

  std::map<size_t, DType>& dtypes = draw.outline.dtypes;
  const DType own = dtypes.try_emplace(codes, DType::u4).first->second;
  dtypes[zero_points] = draw.one_in("float zero points", 5) ? draw.case_dtype : own;
}

Cost cost(const Signature& signature) {
  const TensorType& y = signature.outputs[0];
  return layer_cost(signature,
                    static_cast<double>(element_count(std::span(y.shape).first(y.rank() - 1))));
}

}  // namespace

void add_matmul_nbits_op(Catalogue& catalogue) {
  ContractWords words = coded_product_words();
  words.operands = OperandCuts::bounded;
  catalogue.add({
      .name = "matmul_nbits",
      .summary =
          "ONNX Runtime's MatMulNBits: x[..., K] by the transpose of (w[N, K] - zero_points) "
          "* scales, plus bias[N]. Scales and zero points are [N, ceil(K / block)]. Without "
          "zero points, or with those of the shape 0, the zero is the middle of w's range.",
      .inputs =
          {{.name = "x", .adjust = adjust_activations},
           {.name = "w", .constant = true, .adjust = adjust_codes, .other_dtypes = code_dtypes},
           {.name = "scales", .constant = true, .adjust = adjust_scales},
           {.name = "zero_points",
            .optional = true,
            .constant = true,
            .adjust = adjust_zero_points,
            .other_dtypes = packed_dtypes},
           {.name = "bias", .optional = true, .constant = true, .adjust = adjust_coded_bias}},
      .params = {integer_param("block", "32",
                               "the weights that share a scale: 16, or a multiple of 32. The last "
                               "of a row may be fewer.")},
      .example = "matmul_nbits f32:3x64 u4:5x64 f32:5x2 u4:5x2 f32:5 block=32",
      .fills = dot_product_fills(),
      .resolve = resolve,
      .oracle = [](const Call& call) { return layer_of(call).oracle(); },
      .cost = cost,
      .family = "quantized_products",
      .bound = "That of fully_connected on coded weights.",
      .benchmarks = {"matmul_nbits {dtype}:1x2048 u4:2048x2048 {dtype}:2048x64 block=32"},
      .block_oracle = [](const Call& call) { return layer_of(call).blocks(); },
      .draw = draw_matmul_nbits,
      .contract_words = words,
      .sums = sums,
  });
}

}  // namespace assay
