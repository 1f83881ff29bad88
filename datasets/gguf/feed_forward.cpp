// The second part of a block: one feed-forward network, or a few chosen from many experts.
#include <cmath>

#include "datasets/gguf/builder.h"
#include "framework/support/text.h"

namespace assay::gguf {
namespace {

void add_activation(Builder& builder, const std::string& name, const Operand& x) {
  switch (builder.architecture().activation) {
    case Activation::swiglu:
      return builder.gate(name, x, "silu");
    case Activation::geglu:
      return builder.gate(name, x, "gelu_tanh");
    case Activation::gelu:
      return builder.add(name, "gelu", {x}, "approximate=tanh");
    case Activation::squared_relu:
      builder.add(name, "relu", {x});
      return builder.add(name + ".square", "mul", {x, x});
    case Activation::clamped_swiglu:
      return builder.gate(name, x, "silu alpha=1.702 limit=7 shift=1");
  }
}

bool is_gated(const Builder& builder) {
  const Activation activation = builder.architecture().activation;
  return activation != Activation::gelu && activation != Activation::squared_relu;
}

struct Routing {
  int64_t experts;
  int64_t chosen;  // for each token
};

Gating gating_of(const Builder& builder) {
  const int64_t stated = builder.count("expert_gating_func").value_or(0);
  if (stated == 0) return builder.architecture().gating;
  if (stated > static_cast<int64_t>(Gating::softmax_of_chosen)) {
    refuse("it has the unknown expert_gating_func {}", stated);
  }
  return static_cast<Gating>(stated);
}

// Groups are ranked by the sum of their two best scores, and the experts of the rest are masked.
void add_group_choice(Builder& builder, int64_t experts, int64_t groups) {
  const int64_t tokens = builder.tokens();
  const Shape grouped{tokens, groups, size_of_each(experts, groups, "groups of experts")};
  const int64_t kept = builder.positive_count("expert_group_used_count");
  builder.add("ffn_groups.best", "top_k", {builder.activation(grouped)}, "k=2");
  builder.add("ffn_groups.sum", "reduce_sum", {builder.activation({tokens, groups, 2})}, "axes=2");
  builder.add("ffn_groups.top_k", "top_k", {builder.rows(groups)}, fmt::format("k={}", kept));
  builder.add("ffn_groups.mask", "scatter_elements",
              {builder.rows(groups), Builder::indices({tokens, kept}), builder.rows(kept)},
              "axis=1");
  builder.add("ffn_groups.add", "add",
              {builder.activation(grouped), builder.activation({tokens, groups, 1})});
}

// Gemma 4's router has a norm of its own, whose weight is stored as a scale.
void add_router_norm(Builder& builder) {
  const Operand x = builder.rows(builder.width());
  builder.norm_without_weight("ffn_gate_inp.norm", x);
  builder.scale("ffn_gate_inp.shrink", x, 1 / std::sqrt(builder.width()));
  builder.add("ffn_gate_inp.scale", "mul",
              {x, builder.coefficients("ffn_gate_inp.scale", {builder.width()})});
}

Routing add_router(Builder& builder) {
  if (builder.architecture().norms_router_input) add_router_norm(builder);
  const int64_t experts = builder.project("ffn_gate_inp", builder.width());
  const int64_t chosen = builder.positive_count("expert_used_count");
  if (chosen > experts) refuse("it uses {} experts for each token, but has {}", chosen, experts);
  const Operand scores = builder.rows(experts);
  const Operand shares = builder.rows(chosen);
  const Gating gating = gating_of(builder);
  if (gating == Gating::softmax) builder.add("ffn_router", "softmax", {scores});
  if (gating == Gating::sigmoid) builder.add("ffn_router", "sigmoid", {scores});

  // A bias and groups sway the choice, but not the weights.
  const bool has_bias = builder.has("exp_probs_b.bias");
  const int64_t groups = builder.count("expert_group_count").value_or(1);
  if (has_bias) {
    builder.add("exp_probs_b", "add",
                {scores, builder.coefficients("exp_probs_b.bias", {experts})});
  }
  if (groups > 1) add_group_choice(builder, experts, groups);
  builder.add("ffn_top_k", "top_k", {scores}, fmt::format("k={}", chosen));
  if (has_bias || groups > 1) {
    builder.add("ffn_shares", "gather_elements", {scores, Builder::indices(shares.shape)},
                "axis=1");
  }

  if (gating == Gating::softmax_of_chosen) builder.add("ffn_router", "softmax", {shares});
  const bool normalizes_by_default = builder.architecture().normalizes_experts;
  if (builder.count("expert_weights_norm").value_or(normalizes_by_default) != 0) {
    builder.add("ffn_shares.sum", "reduce_sum", {shares}, "axes=1");
    builder.add("ffn_shares.divide", "div", {shares, builder.rows(1)});
  }
  builder.scale("ffn_shares.scale", shares, builder.number("expert_weights_scale").value_or(1));
  return {experts, chosen};
}

void add_expert_product(Builder& builder, const std::string& stem, const Routing& routing,
                        const Operand& x, int64_t to) {
  const Operand choice = Builder::indices({builder.tokens(), routing.chosen});
  const Operand y = builder.activation({builder.tokens(), routing.chosen, to});
  builder.add(
      stem, "expert_matmul",
      {x, builder.weights(stem + ".weight", {routing.experts, to, x.shape.back()}), choice});
  const auto apply_for_each_expert = [&](const std::string& name, const char* op, int64_t length) {
    if (!builder.has(name)) return;
    builder.add(name + ".gather", "gather",
                {builder.coefficients(name, {routing.experts, length}), choice});
    builder.add(name, op, {y, builder.activation({builder.tokens(), routing.chosen, length})});
  };
  apply_for_each_expert(stem + ".scale", "mul", 1);
  apply_for_each_expert(stem + ".bias", "add", to);
}

void add_shared_expert(Builder& builder) {
  const Operand y = builder.rows(builder.width());
  add_feed_forward(builder, "_shexp");
  if (builder.has_weight("ffn_gate_inp_shexp")) {
    builder.project("ffn_gate_inp_shexp", builder.width(), 1);
    builder.add("ffn_gate_inp_shexp.sigmoid", "sigmoid", {builder.rows(1)});
    builder.add("ffn_shexp.weigh", "mul", {y, builder.rows(1)});
  }
  builder.add("ffn_shexp.add", "add", {y, y});
}

}  // namespace

void add_feed_forward(Builder& builder, const std::string& suffix) {
  const std::string gate = "ffn_gate" + suffix;
  const std::string up = "ffn_up" + suffix;
  const std::string down = "ffn_down" + suffix;
  const int64_t hidden = builder.shape_of(down + ".weight", 2)[1];
  const bool up_holds_gate =
      is_gated(builder) && builder.shape_of(up + ".weight", 2)[0] == 2 * hidden;
  if (is_gated(builder) && !up_holds_gate) builder.project(gate, builder.width(), hidden);
  builder.project(up, builder.width(), up_holds_gate ? 2 * hidden : hidden);
  add_activation(builder, "ffn_act" + suffix, builder.rows(hidden));
  builder.project(down, hidden, builder.width());
}

void add_experts(Builder& builder) {
  const Routing routing = add_router(builder);
  const bool narrows_first = builder.has_weight("ffn_latent_down");
  int64_t width = builder.width();
  if (narrows_first) width = builder.project("ffn_latent_down", width);
  const auto for_each_choice = [&](int64_t length) {
    return builder.activation({builder.tokens(), routing.chosen, length});
  };

  const Operand x = builder.rows(width);
  const int64_t hidden = builder.shape_of("ffn_down_exps.weight", 3)[2];
  if (builder.has_weight("ffn_gate_up_exps")) {
    add_expert_product(builder, "ffn_gate_up_exps", routing, x, 2 * hidden);
  } else {
    if (is_gated(builder)) add_expert_product(builder, "ffn_gate_exps", routing, x, hidden);
    add_expert_product(builder, "ffn_up_exps", routing, x, hidden);
  }
  add_activation(builder, "ffn_act_exps", for_each_choice(hidden));
  add_expert_product(builder, "ffn_down_exps", routing, for_each_choice(hidden), width);
  builder.add("ffn_exps.weigh", "mul", {for_each_choice(width), for_each_choice(1)});
  builder.add("ffn_exps.sum", "reduce_sum", {for_each_choice(width)}, "axes=1 keep_dims=false");

  if (narrows_first) builder.project("ffn_latent_up", width, builder.width());
  if (builder.has_weight("ffn_up_shexp")) add_shared_expert(builder);
}

}  // namespace assay::gguf
