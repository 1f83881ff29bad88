// Casts, and quantizing and dequantizing.
#include <algorithm>
#include <array>
#include <span>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

Element element_attribute(Step& step, std::string_view name, std::optional<Element> fallback) {
  const int64_t number = step.integer(name, fallback ? std::optional<int64_t>(0) : std::nullopt);
  if (number < 0 || number > INT32_MAX) decline("{}={} is no dtype", name, number);
  return number == 0 && fallback ? *fallback : static_cast<Element>(number);
}

DType dtype_for(Element element) { return operand_of({element, Shape{}}).type.dtype; }

Operand add_clamp(Chain& chain, const Operand& x, double low, double high) {
  return chain.add({"clamp", {x}, fmt::format("min={} max={}", real_text(low), real_text(high))});
}

// assay's f8e4m3 always saturates, and its f8e5m2 never does.
void add_cast_to_float(Chain& chain, Step& step, Operand x, DType dtype) {
  const bool saturates = step.integer("saturate", 1) != 0;
  if (dtype == DType::f8e4m3 && !saturates) {
    decline("saturate=0, which overflows to NaN, has no counterpart");
  }
  if (dtype == DType::f8e5m2 && saturates) {
    if (!float_dtypes.contains(x.type.dtype)) x = chain.add_cast(x, DType::f32);
    x = add_clamp(chain, x, -float_format(dtype).max, float_format(dtype).max);
  }
  chain.add_cast(x, dtype);
}

Layers cast(Step& step, Element to) {
  step.ignore({"saturate", "round_mode"});  // the second concerns only FLOAT8E8M0
  Operand x = operand(step, 0);
  const DType dtype = dtype_for(to);
  Chain chain(step);
  if (storage_float_dtypes.contains(dtype)) {
    add_cast_to_float(chain, step, x, dtype);
  } else if (is_packed(dtype) && is_float(x.type.dtype)) {
    // To these alone, ONNX rounds to nearest and keeps the low bits.
    if (!float_dtypes.contains(x.type.dtype)) x = chain.add_cast(x, DType::f32);
    chain.add_cast(chain.add_cast(chain.add({"round", {x}}), DType::s32), dtype);
  } else {
    return {{"cast", {x}, "", {{.element = to}}, TensorType{dtype}}};
  }
  return chain.finish();
}

// A tensor with its scales and zero points, in shapes that broadcast to it.
struct Scaled {
  Operand x;
  Operand scales;
  std::optional<Operand> zero_points;

  // There is a scale for each index of `axis`, or for each `block` of them and each other index.
  void line_up(int axis, int64_t block) {
    Shape shape = x.type.shape;
    Shape of_scales(shape.size(), 1);
    if (block > 0) {
      if (shape[axis] % block != 0) decline("a short last block has no counterpart");
      shape[axis] /= block;
      of_scales = shape;
      shape.insert(shape.begin() + axis + 1, block);
      of_scales.insert(of_scales.begin() + axis + 1, 1);
    } else if (scales.type.size() != 1) {
      of_scales[axis] = shape[axis];
    }
    x = x.reshaped(shape);
    scales = scales.reshaped(of_scales);
    if (zero_points && zero_points->type.rank() > 0) zero_points = zero_points->reshaped(of_scales);
  }
};

// Every code of up to 16 bits is exact in f32, and so is the difference of two.
void add_dequantizing(Chain& chain, const Scaled& codes, DType dtype) {
  Operand y = chain.add_cast(codes.x, DType::f32);
  if (codes.zero_points) y = chain.add({"sub", {y, codes.zero_points->converted(DType::f32)}});
  y = chain.add({"mul", {y, codes.scales.converted(DType::f32)}});
  if (dtype != DType::f32) chain.add_cast(y, dtype);
}

// The inputs and the axis of QuantizeLinear and DequantizeLinear.
QuantizationInputs linear_quantization(Step& step) {
  const int64_t axis = step.integer("axis", 1);
  const bool has_axis = element_count(step.shape(1)) != 1 || step.integer("block_size", 0) > 0;
  const int last_axis = std::max(step.rank(0) - 1, 0);
  return {.scale = 1, .zero_point = 2, .axis = has_axis ? axis_in(axis, step.rank(0)) : last_axis};
}

Scaled scaled_input(Step& step) {
  Scaled scaled{operand(step, 0), operand(step, 1)};
  if (step.has_input(2)) scaled.zero_points = operand(step, 2);
  scaled.line_up(linear_quantization(step).axis, step.integer("block_size", 0));
  return scaled;
}

// Whether one of assay's quantized dtypes describes the node's codes.
bool has_quantized_dtype(Step& step, DType codes) {
  if (step.integer("block_size", 0) != 0) return false;
  if (codes != DType::s16) return DTypeSet{DType::u8, DType::s8, DType::u16}.contains(codes);
  if (!step.has_input(2)) return true;
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return step.input(2).elements && std::ranges::all_of(step.input_integers(2), is_zero);
}

Layers quantize_by_arithmetic(Step& step, DType dtype) {
  const Scaled reals = scaled_input(step);
  Chain chain(step);
  Operand y = chain.add({"div", {reals.x, reals.scales}});
  if (!is_float(dtype)) y = chain.add({"round", {y}});
  if (reals.zero_points) y = chain.add({"add", {y, reals.zero_points->converted(DType::f32)}});
  // A cast to integers saturates.
  add_cast_to_float(chain, step, y, dtype);
  return chain.finish(step.shape(0));
}

Layers quantize(Step& step) {
  step.ignore({"saturate"});
  const QuantizationInputs inputs = linear_quantization(step);
  if (element_attribute(step, "precision", step.input(1).element) != Element::f32) {
    decline("it divides in a type other than FLOAT");
  }
  const Element to = element_attribute(step, "output_dtype",
                                       step.has_input(2) ? step.input(2).element : Element::u8);
  if (!has_quantized_dtype(step, dtype_for(to))) return quantize_by_arithmetic(step, dtype_for(to));
  return {{"quantize",
           {operand(step, 0)},
           fmt::format("axis={}", inputs.axis),
           {{.element = to}},
           quantized_type(step, {dtype_for(to), step.shape(0)}, inputs)}};
}

Layers dequantize(Step& step) {
  const QuantizationInputs inputs = linear_quantization(step);
  const Element to = element_attribute(step, "output_dtype", step.input(1).element);
  if (!has_quantized_dtype(step, operand(step, 0).type.dtype)) {
    Chain chain(step);
    add_dequantizing(chain, scaled_input(step), dtype_for(to));
    return chain.finish(step.shape(0));
  }
  return {{"dequantize",
           {quantized(step, 0, inputs)},
           fmt::format("axis={}", inputs.axis),
           {{.element = to}},
           TensorType{dtype_for(to)}}};
}

Layers dynamic_quantize(Step& step) {
  return {{"dynamic_quantize",
           {operand(step, 0)},
           "span=0 symmetric=false",
           {{0, Element::u8}, {1, Element::f32}, {2, Element::u8}}}};
}

// An input of bytes, with codes of `bits` along its last axis, in the shape that those codes have.
Operand unpacked(const Step& step, size_t index, int64_t bits, const Shape& shape) {
  const int64_t rows = element_count(std::span(shape).first(shape.size() - 1));
  return unpacked_rows(step, index, bits, rows, shape.back()).reshaped(shape);
}

// The table of GatherBlockQuantized. Bytes hold codes of `bits`, whose zero is the middle one.
Scaled quantized_table(Step& step) {
  const int64_t bits = step.integer("bits", 4);
  Scaled table{operand(step, 0), operand(step, 2)};
  if (step.has_input(3)) table.zero_points = operand(step, 3);
  if (table.x.type.dtype != DType::u8) return table;
  if (bits < 1 || bits > 8 || step.rank(0) == 0 || step.rank(2) == 0) decline("it is malformed");
  Shape shape = step.shape(0);
  shape.back() *= 8 / bits;
  table.x = unpacked(step, 0, bits, shape);
  table.zero_points = step.has_input(3) ? unpacked(step, 3, bits, step.shape(2))
                                        : scalar_operand(DType::f32, 1 << (bits - 1));
  return table;
}

// gather takes no packed integers. Rows of them are bytes, unless they end inside one.
Operand add_gather(Chain& chain, const Operand& x, const Operand& indices, int axis) {
  const auto gathered = [&](const Operand& table) {
    return chain.add({"gather", {table, indices}, fmt::format("axis={}", axis)});
  };
  const DType dtype = x.type.dtype;
  if (!is_packed(dtype)) return gathered(x);
  const int64_t length = x.type.shape.back();
  const int64_t per_byte = 8 / element_bits(dtype);
  if (axis == x.type.rank() - 1 || length % per_byte != 0) return gathered(x.converted(DType::s8));
  const auto as_rows_of = [](Operand rows, DType element, int64_t count) {
    rows.type.dtype = element;
    rows.type.shape.back() = count;
    if (rows.elements) rows.elements = tensor_of(rows.type, rows.elements->bytes());
    return rows;
  };
  return as_rows_of(gathered(as_rows_of(x, DType::u8, length / per_byte)), dtype, length);
}

Layers gather_block_quantized(Step& step) {
  const Scaled table = quantized_table(step);
  const int axis = axis_in(step.integer("gather_axis", 0), step.rank(0));
  const int block_axis = axis_in(step.integer("quantize_axis", 1), step.rank(0));
  const int64_t block = step.integer("block_size", 128);
  if (axis == block_axis || block < 1) decline("gathering within blocks has no counterpart");
  Chain chain(step);
  const Operand indices = operand(step, 1);
  if (step.rank(2) != step.rank(0) || (step.has_input(3) && step.rank(3) != step.rank(0))) {
    decline("its table and its scales differ in rank");
  }
  Scaled rows{add_gather(chain, table.x, indices, axis),
              add_gather(chain, table.scales, indices, axis), table.zero_points};
  if (step.has_input(3)) rows.zero_points = add_gather(chain, *table.zero_points, indices, axis);
  const Shape shape = rows.x.type.shape;
  rows.line_up(block_axis > axis ? block_axis + step.rank(1) - 1 : block_axis, block);
  add_dequantizing(chain, rows, table.scales.type.dtype);
  return chain.finish(shape);
}

// For scales and zero points that are known only when the model runs. No timing depends on them.
constexpr std::array typical_scales{0.05, 0.04, 0.03, 0.06};
// More do not fit in a case line.
constexpr int64_t most_listed_scales = 4096;
constexpr int64_t most_channels = 1 << 24;

std::vector<double> scales_of(const Step& step, const QuantizationInputs& inputs) {
  if (!inputs.scale) return {1.0};
  const int64_t count = element_count(step.shape(*inputs.scale));
  const bool is_test = step.input(0).elements != nullptr;
  if (is_test || (step.input(*inputs.scale).elements && count <= most_listed_scales)) {
    return step.input_reals(*inputs.scale);
  }
  if (count > most_channels) decline("it has too many scales");
  std::vector<double> scales(count);
  for (size_t channel = 0; channel < scales.size(); ++channel) {
    scales[channel] = typical_scales[channel % typical_scales.size()];
  }
  return scales;
}

Integers zero_points_of(const Step& step, const QuantizationInputs& inputs, DType codes) {
  if (!step.has_input(inputs.zero_point)) return {0};
  const Value& given = step.input(inputs.zero_point);
  if (given.elements) return step.input_integers(inputs.zero_point);
  if (!given.constant && element_count(step.shape(inputs.zero_point)) != 1) {
    decline("several zero points that are known only at run time have no counterpart");
  }
  if (!is_integer(codes)) decline("its codes are no integers");
  const IntegerRange range = integer_range(codes);
  return {range.min < 0 ? 0 : range.max / 2 + 1};
}

}  // namespace

TensorType quantized_type(const Step& step, TensorType integers, const QuantizationInputs& inputs) {
  const std::vector<double> scales = scales_of(step, inputs);
  const Integers zeros = zero_points_of(step, inputs, integers.dtype);
  const size_t count = std::max(scales.size(), zeros.size());
  const auto fits = [&](size_t size) { return size == 1 || (size == count && size > 0); };
  if (!fits(scales.size()) || !fits(zeros.size())) {
    decline("its scales and zero points do not pair up");
  }
  Quantization& quantization = integers.quantization;
  quantization = {.axis = count > 1 ? inputs.axis : 0};
  for (size_t channel = 0; channel < count; ++channel) {
    quantization.scales.push_back(static_cast<float>(scales[channel % scales.size()]));
    quantization.zero_points.push_back(static_cast<int32_t>(zeros[channel % zeros.size()]));
  }
  const bool symmetric = std::ranges::count(zeros, 0) == std::ssize(zeros);
  if (integers.dtype == DType::u8) {
    integers.dtype = DType::qasymm8;
  } else if (integers.dtype == DType::s8) {
    integers.dtype = symmetric && count > 1 ? DType::qsymm8 : DType::qasymm8_signed;
  } else if (integers.dtype == DType::u16) {
    integers.dtype = DType::qasymm16;
  } else if (integers.dtype == DType::s16 && symmetric) {
    integers.dtype = DType::qsymm16;
  } else {
    decline("no quantized dtype is stored as {}{}", assay::name_of(integers.dtype),
            symmetric ? "" : " with a zero point");
  }
  return integers;
}

Operand quantized(const Step& step, size_t index, const QuantizationInputs& inputs) {
  Operand result = operand(step, index);
  result.type = quantized_type(step, result.type, inputs);
  return result;
}

void add_conversion_mappings(Mappings& mappings) {
  mappings["Cast"] = [](Step& step) { return cast(step, element_attribute(step, "to", {})); };
  mappings["CastLike"] = [](Step& step) { return cast(step, step.input(1).element); };
  mappings["QuantizeLinear"] = mappings["com.microsoft.QuantizeLinear"] = quantize;
  mappings["DequantizeLinear"] = mappings["com.microsoft.DequantizeLinear"] = dequantize;
  mappings["DynamicQuantizeLinear"] = dynamic_quantize;
  mappings["com.microsoft.GatherBlockQuantized"] = gather_block_quantized;
}

}  // namespace assay::onnx
