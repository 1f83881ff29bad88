// Standard ops whose definitions are a few of assay's, one after another.
#include <utility>

#include "datasets/onnx/chained_mappings.h"

namespace assay::onnx {
namespace {

Layers hard_sigmoid(Step& step) {
  Chain chain(step);
  add_hard_sigmoid(chain, operand(step, 0), step.real("alpha", 0.2F), step.real("beta", 0.5F));
  return chain.finish();
}

Layers swish(Step& step, float usual_alpha) {
  Chain chain(step);
  add_swish(chain, operand(step, 0), step.real("alpha", usual_alpha));
  return chain.finish();
}

Layers softsign(Step& step) {
  const Operand x = operand(step, 0);
  Chain chain(step);
  chain.add({"div", {x, chain.add_with("add", chain.add({"abs", {x}}), 1)}});
  return chain.finish();
}

Layers mish(Step& step) {
  const Operand x = operand(step, 0);
  Chain chain(step);
  chain.add({"mul", {x, chain.add({"tanh", {chain.add({"softplus", {x}})}})}});
  return chain.finish();
}

Layers thresholded_relu(Step& step) {
  const Operand x = operand(step, 0);
  Chain chain(step);
  const Operand is_above = chain.add_with("greater", x, step.real("alpha", 1));
  chain.add({"select", {is_above, x, scalar_operand(x.type.dtype, 0)}});
  return chain.finish();
}

Layers trilu(Step& step) {
  const Operand x = operand(step, 0);
  if (x.type.rank() < 2) decline("the input is no matrix");
  const Shape matrix(x.type.shape.end() - 2, x.type.shape.end());
  const double diagonal = step.has_input(1) ? step.input_scalar(1) : 0;
  const bool is_upper = step.integer("upper", 1) != 0;
  const auto is_kept = [&](int64_t index) {
    const int64_t right_of_diagonal = index % matrix[1] - index / matrix[1];
    const auto distance = static_cast<double>(right_of_diagonal);
    return is_upper ? distance >= diagonal : distance <= diagonal;
  };
  const Operand mask = computed_operand(step, {DType::boolean, matrix}, is_kept);
  return {{"select", {mask, x, scalar_operand(x.type.dtype, 0)}}};
}

// Combines the inputs from the left. A single one is copied.
Operand add_fold(Chain& chain, const Step& step, const std::string& op) {
  Operand result = operand(step, 0);
  if (step.inputs.size() == 1) {
    return chain.add({"concat",
                      {result.reshaped({result.type.size()})},
                      "axis=0",
                      {{.reshape = reshape_to(result.type.shape)}}});
  }
  for (size_t index = 1; index < step.inputs.size(); ++index) {
    result = chain.add({op, {result, operand(step, index)}});
  }
  return result;
}

Layers variadic(Step& step, const std::string& op) {
  Chain chain(step);
  add_fold(chain, step, op);
  return chain.finish();
}

Layers mean(Step& step) {
  Chain chain(step);
  chain.add_with("div", add_fold(chain, step, "add"), static_cast<double>(step.inputs.size()));
  return chain.finish();
}

// A sum with a unary op before it, or one after.
struct Norm {
  std::string before;
  std::string sum;
  std::string after;
};

// `reduce` is the mapping of a reduction whose axes became an input in the same opset.
Layers reduce_norm(Step& step, const Mapping& reduce, const Norm& norm) {
  Layer sum = reduce(step).front();
  sum.op = norm.sum;
  Chain chain(step);
  if (!norm.before.empty()) sum.inputs[0] = chain.add({norm.before, {sum.inputs[0]}});
  const Operand total = chain.add(std::move(sum));
  if (!norm.after.empty()) chain.add({norm.after, {total}});
  return chain.finish();
}

}  // namespace

Operand add_hard_sigmoid(Chain& chain, const Operand& x, double alpha, double beta) {
  const Operand line = chain.add_with("add", chain.add_scaling(x, alpha), beta);
  return chain.add({"clamp", {line}, "min=0 max=1"});
}

Operand add_swish(Chain& chain, const Operand& x, double alpha) {
  if (alpha == 1) return chain.add({"silu", {x}});
  return chain.add({"mul", {x, chain.add({"sigmoid", {chain.add_scaling(x, alpha)}})}});
}

void add_composite_mappings(Mappings& mappings) {
  mappings["HardSigmoid"] = hard_sigmoid;
  mappings["Swish"] = [](Step& step) { return swish(step, 1); };
  mappings["com.microsoft.QuickGelu"] = [](Step& step) { return swish(step, 1.702F); };
  mappings["Softsign"] = softsign;
  mappings["Mish"] = mish;
  mappings["ThresholdedRelu"] = thresholded_relu;
  mappings["Trilu"] = trilu;
  mappings["Sum"] = [](Step& step) { return variadic(step, "add"); };
  mappings["Min"] = [](Step& step) { return variadic(step, "min"); };
  mappings["Max"] = [](Step& step) { return variadic(step, "max"); };
  mappings["Mean"] = mean;
  const auto of_norm = [reduce = mappings.at("ReduceSumSquare")](Norm norm) {
    return [reduce, norm](Step& step) { return reduce_norm(step, reduce, norm); };
  };
  mappings["ReduceL1"] = of_norm({.before = "abs", .sum = "reduce_sum"});
  mappings["ReduceL2"] = of_norm({.sum = "reduce_sum_square", .after = "sqrt"});
  mappings["ReduceLogSum"] = of_norm({.sum = "reduce_sum", .after = "log"});
}

}  // namespace assay::onnx
