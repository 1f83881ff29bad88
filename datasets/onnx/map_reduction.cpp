// Reductions, searches, softmax and the normalizations.
#include <limits>
#include <span>

#include "datasets/onnx/mappings.h"

namespace assay::onnx {
namespace {

Layers reduce(Step& step, std::string op) {
  const Operand x = operand(step, 0);
  const int64_t axes_became_an_input = op == "reduce_sum" ? 13 : 18;
  const Integers axes = step.moved_list("axes", axes_became_an_input, 1, Integers{});
  const bool keep = step.integer("keepdims", 1) != 0;
  if (step.integer("noop_with_empty_axes", 0) == 0 || !axes.empty()) {
    return {{std::move(op), {x}, fmt::format("axes={} keep_dims={}", list_text(axes), keep)}};
  }
  // Reducing no axis is reducing a new one of length 1.
  Shape shape = x.type.shape;
  shape.push_back(1);
  return {{std::move(op), {x.reshaped(shape)}, "axes=-1 keep_dims=false"}};
}

Layers search(Step& step, std::string op) {
  return {{std::move(op),
           {operand(step, 0)},
           fmt::format("axis={} keep_dims={} last={}", step.integer("axis", 0),
                       step.integer("keepdims", 1) != 0, step.integer("select_last_index", 0) != 0),
           {{.element = Element::s64}}}};
}

Layers top_k(Step& step) {
  step.require_default("sorted", 1);
  const Integers k = step.opset < 10 ? Integers{step.integer("k")} : step.input_integers(1);
  return {{"top_k",
           {operand(step, 0)},
           fmt::format("k={} axis={} largest={}", list_text(k), step.integer("axis", -1),
                       step.integer("largest", 1) != 0),
           {{0}, {1, Element::s64}}}};
}

// Before opset 13 it ran over all the axes from `axis` on, taken as one.
Layers softmax(Step& step, std::string op) {
  const Operand x = operand(step, 0);
  const int axis = axis_in(step.integer("axis", step.opset < 13 ? 1 : -1), step.rank(0));
  Shape shape = x.type.shape;
  if (step.opset < 13) {
    shape[axis] = element_count(std::span(shape).subspan(axis));
    shape.resize(axis + 1);
  }
  return {{std::move(op),
           {x.reshaped(shape)},
           fmt::format("axis={}", axis),
           {{.reshape = reshape_to(x.type.shape)}}}};
}

std::string epsilon(Step& step) { return "epsilon=" + real_text(step.real("epsilon", 1e-5F)); }

Layers trailing_norm(Step& step, std::string op) {
  step.require_default("stash_type", 1);
  const Shape& shape = step.shape(0);
  const int axis = axis_in(step.integer("axis", -1), step.rank(0));
  Layer layer{std::move(op), {operand(step, 0)}, fmt::format("axis={} {}", axis, epsilon(step))};
  for (size_t index = 1; step.has_input(index); ++index) {
    layer.inputs.push_back(operand(step, index).broadcast({shape.begin() + axis, shape.end()}));
  }
  return {layer};
}

// The output has the type of the scale.
Layers rms_norm(Step& step) {
  if (step.input(1).element != step.input(0).element) decline("its scale has another dtype");
  return trailing_norm(step, "rms_norm");
}

// x[N,C,...] as x[N,...,C], with the node's other inputs as they are.
Layers channel_norm(const Step& step, std::string op, std::string params) {
  const int rank = step.rank(0);
  if (rank < 2) decline("the input has no channel axis");
  Integers there{0};
  Integers back{0, rank - 1};
  for (int axis = 2; axis < rank; ++axis) {
    there.push_back(axis);
    back.push_back(axis - 1);
  }
  there.push_back(1);
  Layer layer{
      std::move(op), {operand(step, 0).permuted(there)}, std::move(params), {{.order = back}}};
  for (size_t index = 1; index < step.inputs.size(); ++index) {
    layer.inputs.push_back(operand(step, index));
  }
  return {layer};
}

Layers batch_norm(Step& step) {
  step.ignore({"momentum"});
  step.require_default("spatial", 1);
  const bool training = step.opset < 7
                            ? step.integer("is_test", 0) == 0
                            : step.integer("training_mode", 0) != 0 || step.has_output(1);
  if (training) decline("training mode has no counterpart");
  return channel_norm(step, "batch_norm", epsilon(step));
}

Layers lrn(Step& step) {
  return channel_norm(
      step, "lrn",
      fmt::format("size={} alpha={} beta={} bias={}", step.integer("size"),
                  real_text(step.real("alpha", 1e-4F)), real_text(step.real("beta", 0.75F)),
                  real_text(step.real("bias", 1))));
}

// ONNX has no epsilon, and gives 0 for a norm of 0. So does the least epsilon.
Layers lp_normalization(Step& step) {
  step.require_default("p", 2);
  return {{"l2_normalize",
           {operand(step, 0)},
           fmt::format("axis={} epsilon={}", step.integer("axis", -1),
                       std::numeric_limits<float>::min())}};
}

}  // namespace

void add_reduction_mappings(Mappings& mappings) {
  for (const std::string name : {"Sum", "Mean", "Prod", "Min", "Max"}) {
    mappings["Reduce" + name] = [name](Step& step) {
      return reduce(step, "reduce_" + lower_case(name));
    };
  }
  mappings["ReduceSumSquare"] = [](Step& step) { return reduce(step, "reduce_sum_square"); };
  mappings["ArgMin"] = [](Step& step) { return search(step, "arg_min"); };
  mappings["ArgMax"] = [](Step& step) { return search(step, "arg_max"); };
  mappings["TopK"] = top_k;
  mappings["Softmax"] = [](Step& step) { return softmax(step, "softmax"); };
  mappings["LogSoftmax"] = [](Step& step) { return softmax(step, "log_softmax"); };
  mappings["LayerNormalization"] = [](Step& step) { return trailing_norm(step, "layer_norm"); };
  mappings["RMSNormalization"] = rms_norm;
  mappings["InstanceNormalization"] = [](Step& step) {
    return channel_norm(step, "instance_norm", epsilon(step));
  };
  mappings["BatchNormalization"] = batch_norm;
  mappings["LRN"] = lrn;
  mappings["LpNormalization"] = lp_normalization;
}

}  // namespace assay::onnx
