// ONNX Runtime's mixture of experts.
#include <cmath>
#include <span>

#include "datasets/onnx/chained_mappings.h"

namespace assay::onnx {
namespace {

// Both are [tokens, k].
struct Routing {
  Operand shares;
  Operand experts;
};

Routing add_routing(Chain& chain, Step& step) {
  step.require_default("use_sparse_mixer", 0);
  const Operand probabilities = chain.add({"softmax", {operand(step, 1)}, "axis=-1"});
  const std::vector<Operand> best = chain.add_all(
      {"top_k", {probabilities}, fmt::format("k={} axis=-1", step.integer("k", 1)), {{}, {}}});
  Routing routing{best[0], best[1]};
  if (step.integer("normalize_routing_weights", 0) != 0) {
    const Operand total = chain.add({"reduce_sum", {routing.shares}, "axes=-1 keep_dims=true"});
    routing.shares = chain.add({"div", {routing.shares, total}});
  }
  return routing;
}

// The input after `weights` is their bias.
Operand add_product(Chain& chain, const Step& step, const Operand& x, size_t weights,
                    const Operand& experts) {
  const Operand y =
      chain.add({"expert_matmul", {x, operand(step, weights).as(Operand::Role::weight), experts}});
  if (!step.has_input(weights + 1)) return y;
  return chain.add(
      {"add", {y, chain.add({"gather", {operand(step, weights + 1), experts}, "axis=0"})}});
}

// x[tokens, k, 2 * width] holds the gates and the values, in turns or in halves.
Operand add_swiglu(Chain& chain, Step& step, const Operand& x) {
  step.require_default("swiglu_limit_after_activation", 0);
  const int64_t fusion = step.integer("swiglu_fusion", 0);
  if (fusion != 1 && fusion != 2) decline("swiglu_fusion={} has no counterpart", fusion);
  Shape shape = x.type.shape;
  const int64_t width = shape[2] /= 2;
  const auto part = [&](int64_t index) {
    if (fusion == 2) return sliced(x, 2, index * width, width);
    return sliced(x.reshaped({shape[0], shape[1], width, 2}), 3, index, 1).reshaped(shape);
  };
  Operand gate = part(0);
  Operand up = part(1);
  if (const double limit = step.real("swiglu_limit", INFINITY); std::isfinite(limit)) {
    gate = chain.add({"clamp", {gate}, "min=-inf max=" + real_text(limit)});
    up = chain.add(
        {"clamp", {up}, fmt::format("min={} max={}", real_text(-limit), real_text(limit))});
  }
  if (const double beta = step.real("activation_beta", 0); beta != 0) {
    up = chain.add_with("add", up, beta);
  }
  const double alpha = step.real("activation_alpha", 1);
  if (alpha == 1) return chain.add({"gated_activation", {gate, up}, "activation=silu"});
  return chain.add({"mul", {add_swish(chain, gate, alpha), up}});
}

Operand add_activation(Chain& chain, Step& step, const Operand& x) {
  const std::string name = step.word("activation_type", "relu");
  if (name == "swiglu") return add_swiglu(chain, step, x);
  step.require_default("swiglu_fusion", 0);
  step.ignore(
      {"activation_alpha", "activation_beta", "swiglu_limit", "swiglu_limit_after_activation"});
  if (name == "identity") return x;
  if (name == "gelu") return chain.add({"gelu", {x}, "approximate=tanh"});
  if (!is_one_of(name, {"relu", "silu"})) decline("the activation {} has no counterpart", name);
  return chain.add({name, {x}});
}

Layers mixture_of_experts(Step& step) {
  const Shape& shape = step.shape(0);
  if (shape.size() < 2) decline("the input has no axis of tokens");
  const int64_t tokens = element_count(std::span(shape).first(shape.size() - 1));
  const Operand x = operand(step, 0).reshaped({tokens, shape.back()});
  Chain chain(step);
  const Routing routing = add_routing(chain, step);
  Operand inner = add_activation(chain, step, add_product(chain, step, x, 2, routing.experts));
  if (step.has_input(6)) {
    inner = chain.add({"mul", {inner, add_product(chain, step, x, 6, routing.experts)}});
  }
  const Operand results = add_product(chain, step, inner, 4, routing.experts);
  const Operand shares = routing.shares.reshaped({tokens, routing.shares.type.shape.back(), 1});
  chain.add({"reduce_sum", {chain.add({"mul", {results, shares}})}, "axes=1 keep_dims=false"});
  return chain.finish(shape);
}

}  // namespace

void add_expert_mappings(Mappings& mappings) { mappings["com.microsoft.MoE"] = mixture_of_experts; }

}  // namespace assay::onnx
