// ONNX Runtime's fusions of float ops: activations, norms, products and convolution.
#include <algorithm>
#include <utility>

#include "datasets/onnx/chained_mappings.h"
#include "datasets/onnx/products.h"

namespace assay::onnx {
namespace {

Layers biased_gelu(Step& step, const std::string& approximation) {
  Chain chain(step);
  Operand x = operand(step, 0);
  if (step.has_input(1)) x = chain.add({"add", {x, operand(step, 1)}});
  chain.add({"gelu", {x}, "approximate=" + approximation});
  return chain.finish();
}

Layers bias_split_gelu(Step& step) {
  Chain chain(step);
  const Operand x = chain.add({"add", {operand(step, 0), operand(step, 1)}});
  const int last = axis_in(-1, x.type.rank());
  const int64_t half = x.type.shape[last] / 2;
  chain.add({"gated_activation",
             {sliced(x, last, half, half), sliced(x, last, 0, half)},
             "activation=gelu"});
  return chain.finish();
}

Layers bias_add(Step& step) {
  Chain chain(step);
  chain.add({"add", {chain.add({"add", {operand(step, 0), operand(step, 1)}}), operand(step, 2)}});
  return chain.finish();
}

// `op` of x + residual, with these inputs of the node as its weight and its bias.
Layer residual_norm(Step& step, std::string op, const Operand& x, const Operand& residual,
                    std::initializer_list<size_t> weights) {
  Layer layer{std::move(op),
              {x, residual.broadcast(x.type.shape)},
              "epsilon=" + real_text(step.real("epsilon", 1e-12F)),
              {{}, {}}};
  for (const size_t index : weights) {
    if (step.has_input(index)) layer.inputs.push_back(operand(step, index));
  }
  return layer;
}

Layers skip_norm(Step& step, std::string op, std::initializer_list<size_t> weights, size_t bias) {
  constexpr size_t sum_output = 3;
  Chain chain(step);
  Operand x = operand(step, 0);
  if (step.has_input(bias)) x = chain.add({"add", {x, operand(step, bias)}});
  chain.add(residual_norm(step, std::move(op), x, operand(step, 1), weights));
  chain.set_output(sum_output, /*result=*/1);
  return chain.finish();
}

Layers embed_layer_norm(Step& step) {
  step.ignore({"mask_index_type"});
  const Operand words = operand(step, 0);
  if (words.type.rank() != 2) decline("input_ids is no matrix");
  Chain chain(step);
  if (step.has_input(7) && step.has_output(1)) {
    chain.add({"reduce_sum", {operand(step, 7)}, "axes=1 keep_dims=false"});
    chain.set_output(1);
  }
  const auto embedded = [&](size_t table, const Operand& indices) {
    return chain.add({"gather", {operand(step, table), indices}, "axis=0"});
  };
  const auto in_order = [&](int64_t index) {
    return static_cast<double>(index % words.type.shape[1]);
  };
  const Operand positions = step.has_input(8) ? operand(step, 8).broadcast(words.type.shape)
                                              : computed_operand(step, words.type, in_order);
  Operand x = embedded(2, words);
  Operand residual = embedded(3, positions);
  if (step.has_input(1)) {
    x = chain.add({"add", {x, residual}});
    residual = embedded(4, operand(step, 1));
  }
  chain.add(residual_norm(step, "add_layer_norm", x, residual, {5, 6}));
  chain.set_output(2, /*result=*/1);
  return chain.finish();
}

Layers group_norm(Step& step) {
  step.require_default("channels_last", 1);
  Chain chain(step);
  const Operand x = operand(step, 0);
  const Operand y = chain.add(
      {"group_norm",
       {x, operand(step, 1).converted(x.type.dtype), operand(step, 2).converted(x.type.dtype)},
       fmt::format("groups={} epsilon={}", step.integer("groups"),
                   real_text(step.real("epsilon", 1e-5F)))});
  if (step.integer("activation") != 0) chain.add({"silu", {y}});
  return chain.finish();
}

// The first axis goes behind the batch axes, where it counts the rows.
Operand batch_transposed(const Operand& x) {
  if (x.type.rank() < 3) decline("transBatch needs a batch axis");
  Integers order = first_axes(x.type.rank());
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return x.permuted(order);
}

Layers fused_matmul(Step& step) {
  Operand a = operand(step, 0);
  Operand b = operand(step, 1);
  if (step.integer("transBatchA", 0) != 0) a = batch_transposed(a);
  if (step.integer("transBatchB", 0) != 0) b = batch_transposed(b);
  const bool transpose_a = step.integer("transA", 0) != 0 && a.type.rank() > 1;
  const bool transpose_b = step.integer("transB", 0) != 0 && b.type.rank() > 1;
  const bool is_weight = step.input(1).constant && b.type.rank() == 2;
  Layer product{
      "matmul", {a, b}, fmt::format("transpose_a={} transpose_b={}", transpose_a, transpose_b)};
  if (is_weight || a.type.rank() < 2 || b.type.rank() < 2) {
    product =
        numpy_product(transpose_a ? transposed(a) : a, transpose_b ? transposed(b) : b, is_weight);
  }
  Chain chain(step);
  chain.add_scaling(chain.add(std::move(product)), step.real("alpha", 1));
  return chain.finish();
}

struct Activation {
  std::string name;  // that of the standard op, or ""
  std::vector<double> parameters;

  double parameter(size_t index) const {
    if (index >= parameters.size()) decline("its {} lacks a parameter", name);
    return parameters[index];
  }

  // Becomes the clamp of a product or a convolution, if it is one.
  void merge_into(Layer& layer) {
    if (!is_one_of(name, {"Relu", "Clip"})) return;
    layer.params += name == "Relu" ? " clamp=0,inf"
                                   : fmt::format(" clamp={},{}", real_text(parameter(0)),
                                                 real_text(parameter(1)));
    name.clear();
  }

  void add_to(Chain& chain, const Operand& x) const {
    if (is_one_of(name, {"Relu", "Tanh", "Sigmoid", "Softplus"})) {
      chain.add({lower_case(name), {x}});
    } else if (is_one_of(name, {"LeakyRelu", "Elu"})) {
      chain.add({name == "Elu" ? "elu" : "leaky_relu", {x}, "alpha=" + real_text(parameter(0))});
    } else if (name == "Clip") {
      chain.add({"clamp",
                 {x},
                 fmt::format("min={} max={}", real_text(parameter(0)), real_text(parameter(1)))});
    } else if (name == "HardSigmoid") {
      add_hard_sigmoid(chain, x, parameter(0), parameter(1));
    } else if (name == "HardSwish") {
      chain.add({"hard_swish", {x}});
    } else if (!name.empty()) {
      decline("the activation {} has no counterpart", name);
    }
  }
};

Layers fused_gemm(Step& step) {
  step.ignore({"activation_gamma"});  // of Selu
  Activation activation{step.word("activation", "")};
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (step.attribute(name)) activation.parameters.push_back(step.real(name, 0));
  }
  Chain chain(step);
  activation.add_to(chain, add_gemm(chain, step));
  return chain.finish();
}

Layers fused_conv(Step& step, const Mapping& conv) {
  Activation activation{step.word("activation", "")};
  if (const Attribute* list = step.attribute("activation_params")) {
    activation.parameters = list->reals;
  }
  Layer layer = conv(step).front();
  const bool has_addend = step.has_input(3);
  if (!has_addend) activation.merge_into(layer);
  Chain chain(step);
  Operand y = chain.add(std::move(layer));
  if (has_addend) y = chain.add({"add", {y, operand(step, 3)}});
  activation.add_to(chain, y);
  return chain.finish();
}

}  // namespace

void add_fused_mappings(Mappings& mappings) {
  const auto add = [&](const std::string& op, Mapping mapping) {
    mappings["com.microsoft." + op] = std::move(mapping);
  };
  add("Gelu", [](Step& step) { return biased_gelu(step, "none"); });
  add("BiasGelu", [](Step& step) { return biased_gelu(step, "none"); });
  add("FastGelu", [](Step& step) { return biased_gelu(step, "tanh"); });
  add("BiasSplitGelu", bias_split_gelu);
  add("BiasAdd", bias_add);
  // ONNX Runtime has this one in the standard domain.
  mappings["SimplifiedLayerNormalization"] = mappings.at("RMSNormalization");
  add("SkipLayerNormalization",
      [](Step& step) { return skip_norm(step, "add_layer_norm", {2, 3}, /*bias=*/4); });
  add("SkipSimplifiedLayerNormalization",
      [](Step& step) { return skip_norm(step, "add_rms_norm", {2}, /*bias=*/3); });
  add("EmbedLayerNormalization", embed_layer_norm);
  add("GroupNorm", group_norm);
  add("FusedMatMul", fused_matmul);
  add("FusedGemm", fused_gemm);
  add("FusedConv", [conv = mappings.at("Conv")](Step& step) { return fused_conv(step, conv); });
}

}  // namespace assay::onnx
