// Unary and binary ops.
#include <algorithm>
#include <cmath>
#include <limits>

#include "datasets/onnx/chain.h"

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

Layers reciprocal(Step& step) {
  const Operand x = operand(step, 0);
  return {{"div", {scalar_operand(x.type.dtype, 1), x}}};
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

}  // namespace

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
  mappings["Clip"] = clip;
  mappings["Reciprocal"] = reciprocal;

  for (const char* name : {"Add", "Sub", "Mul", "Div", "Equal", "Less", "Greater"}) {
    mappings[name] = [name](Step& step) { return binary(step, lower_case(name)); };
  }
  mappings["Pow"] = power;
  mappings["PRelu"] = prelu;
  mappings["Where"] = where;
}

}  // namespace assay::onnx
