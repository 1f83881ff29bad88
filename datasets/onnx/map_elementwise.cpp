// Unary and binary ops, and conversions.
#include <algorithm>
#include <cmath>
#include <limits>

#include "datasets/onnx/mappings.h"

namespace assay::onnx {
namespace {

Layers unary(const Step& step, std::string op, std::string params = {}) {
  return {{std::move(op), {operand(step, 0)}, std::move(params)}};
}

// What a limit of Clip is when it is left out. No limit does the same to an integer.
float widest_limit(const Step& step) {
  if (step.opset < 11) return std::numeric_limits<float>::max();
  const DType dtype = operand(step, 0).type.dtype;
  return is_float(dtype) ? static_cast<float>(float_format(dtype).max) : INFINITY;
}

Layers clip(Step& step) {
  const auto limit = [&](const char* name, size_t index, float fallback) {
    if (step.opset < 11) return step.real(name, fallback);
    return step.has_input(index) ? step.input_scalar(index) : fallback;
  };
  const float widest = widest_limit(step);
  const double high = limit("max", 2, widest);
  const double low = std::min(limit("min", 1, -widest), high);
  return unary(step, "clamp", "min=" + real_text(low) + " max=" + real_text(high));
}

Layers swish(Step& step) {
  if (step.real("alpha", 1) != 1) decline("an alpha other than 1 has no counterpart");
  return unary(step, "silu");
}

Layers reciprocal(Step& step) {
  const Operand x = operand(step, 0);
  const auto one = std::make_shared<Tensor>(TensorType{x.type.dtype});
  one->set_real(0, 1);
  return {{"div", {{.type = one->type(), .elements = one, .literal = true}, x}}};
}

// b with axes of length 1 appended, so that it lines up with a from `axis` on.
Operand aligned(const Operand& b, int64_t axis, int rank) {
  Shape shape = b.type.shape;
  shape.resize(std::max<size_t>(shape.size(), rank - axis_in(axis, rank)), 1);
  return b.reshaped(shape);
}

Layers binary(Step& step, const std::string& op) {
  if (step.inputs.size() != 2) decline("has {} inputs, and {} takes two", step.inputs.size(), op);
  Layer layer{op, {operand(step, 0), operand(step, 1)}};
  if (step.opset < 7) {
    const bool at_axis = step.attribute("axis") != nullptr;
    if (step.integer("broadcast", 0) != 0 && at_axis) {
      layer.inputs[1] = aligned(layer.inputs[1], step.integer("axis"), step.rank(0));
    }
  }
  if (op == "equal" || op == "less" || op == "greater") layer.results[0].element = Element::boolean;
  return {layer};
}

Layers power(Step& step) {
  Layers layers = binary(step, "pow");
  Operand& exponent = layers[0].inputs[1];
  const DType base = layers[0].inputs[0].type.dtype;
  if (exponent.type.dtype != base && !exponent.elements) decline("the exponent has another dtype");
  exponent = exponent.converted(base);
  exponent.literal = exponent.type.size() == 1;
  return layers;
}

// Before opset 7, a list of slopes had one for each channel.
Layers prelu(Step& step) {
  Layers layers = binary(step, "prelu");
  if (step.opset < 7 && step.rank(1) == 1 && step.rank(0) > 1) {
    layers[0].inputs[1] = aligned(layers[0].inputs[1], 1, step.rank(0));
  }
  return layers;
}

Layers where(Step& step) {
  return {{"select",
           {operand(step, 0), operand(step, 1), operand(step, 2)},
           "",
           {{.element = step.input(1).element}}}};
}

Element element_attribute(Step& step, std::string_view name, std::optional<Element> fallback) {
  const int64_t number = step.integer(name, fallback ? std::optional<int64_t>(0) : std::nullopt);
  if (number < 0 || number > INT32_MAX) decline("{}={} is no dtype", name, number);
  return number == 0 && fallback ? *fallback : static_cast<Element>(number);
}

TensorType type_of(Element element) { return operand_of({element, Shape{}}).type; }

Layers cast(Step& step, Element to) {
  step.ignore({"saturate", "round_mode"});  // they concern only 8-bit floats
  return {{"cast", {operand(step, 0)}, "", {{.element = to}}, type_of(to)}};
}

// The inputs and the axis of QuantizeLinear and DequantizeLinear.
QuantizationInputs linear_quantization(Step& step) {
  step.require_default("block_size", 0);
  const int64_t axis = step.integer("axis", 1);
  const bool per_channel = element_count(step.shape(1)) != 1;
  const int last_axis = std::max(step.rank(0) - 1, 0);
  return {
      .scale = 1, .zero_point = 2, .axis = per_channel ? axis_in(axis, step.rank(0)) : last_axis};
}

Layers quantize(Step& step) {
  step.ignore({"saturate"});
  const QuantizationInputs inputs = linear_quantization(step);
  if (element_attribute(step, "precision", step.input(1).element) != Element::f32) {
    decline("it divides in a type other than FLOAT");
  }
  const Element to = element_attribute(step, "output_dtype",
                                       step.has_input(2) ? step.input(2).element : Element::u8);
  return {{"quantize",
           {operand(step, 0)},
           fmt::format("axis={}", inputs.axis),
           {{.element = to}},
           quantized_type(step, {type_of(to).dtype, step.shape(0)}, inputs)}};
}

Layers dequantize(Step& step) {
  const QuantizationInputs inputs = linear_quantization(step);
  const Element to = element_attribute(step, "output_dtype", step.input(1).element);
  return {{"dequantize",
           {quantized(step, 0, inputs)},
           fmt::format("axis={}", inputs.axis),
           {{.element = to}},
           type_of(to)}};
}

}  // namespace

TensorType quantized_type(const Step& step, TensorType integers, const QuantizationInputs& inputs) {
  const auto scales = inputs.scale ? step.input_reals(*inputs.scale) : std::vector{1.0};
  const auto zeros =
      step.has_input(inputs.zero_point) ? step.input_integers(inputs.zero_point) : Integers{0};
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

void add_elementwise_mappings(Mappings& mappings) {
  for (const char* name : {"Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Softplus", "Exp", "Log",
                           "Sqrt", "Erf", "Floor", "Ceil", "Round", "Sin", "Cos"}) {
    mappings[name] = [name](Step& step) { return unary(step, lower_case(name)); };
  }
  mappings["HardSwish"] = [](Step& step) { return unary(step, "hard_swish"); };
  mappings["LeakyRelu"] = [](Step& step) {
    return unary(step, "leaky_relu", "alpha=" + real_text(step.real("alpha", 0.01F)));
  };
  mappings["Elu"] = [](Step& step) {
    return unary(step, "elu", "alpha=" + real_text(step.real("alpha", 1)));
  };
  mappings["Gelu"] = [](Step& step) {
    return unary(step, "gelu", "approximate=" + step.word("approximate", "none"));
  };
  mappings["Swish"] = swish;
  mappings["Clip"] = clip;
  mappings["Reciprocal"] = reciprocal;

  for (const char* name : {"Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less", "Greater"}) {
    mappings[name] = [name](Step& step) { return binary(step, lower_case(name)); };
  }
  mappings["Sum"] = [](Step& step) { return binary(step, "add"); };
  mappings["Pow"] = power;
  mappings["PRelu"] = prelu;
  mappings["Where"] = where;

  mappings["Cast"] = [](Step& step) { return cast(step, element_attribute(step, "to", {})); };
  mappings["CastLike"] = [](Step& step) { return cast(step, step.input(1).element); };
  mappings["QuantizeLinear"] = quantize;
  mappings["DequantizeLinear"] = dequantize;
}

}  // namespace assay::onnx
