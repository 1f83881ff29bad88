// The mixers that carry a state from token to token, in place of attention's cache.
#include "datasets/gguf/builder.h"

namespace assay::gguf {
namespace {

Operand state(Shape shape) { return {DType::f32, std::move(shape)}; }

void add_convolution(Builder& builder, const std::string& stem, int64_t channels,
                     std::string_view activation) {
  const int64_t taps = builder.shape_of(stem + ".weight", 2)[1];
  const Operand weights = builder.coefficients(stem + ".weight", {channels, taps});
  const bool has_bias = builder.has(stem + ".bias");
  const Operand bias =
      has_bias ? builder.coefficients(stem + ".bias", {channels}) : builder.activation({0});
  builder.add(stem, "causal_conv1d",
              {builder.activation({1, builder.tokens(), channels}), weights, bias,
               builder.activation({1, taps - 1, channels})},
              "activation=" + std::string(activation));
}

struct Scan {
  int64_t heads;
  int64_t head_size;
  int64_t groups;
  int64_t states;
};

// With the skip connection around it, and the gate after it.
void add_scan(Builder& builder, const Scan& scan, const Shape& rates) {
  const int64_t tokens = builder.tokens();
  const Operand b_or_c = builder.activation({1, tokens, scan.groups, scan.states});
  builder.add("ssm_scan", "ssm_scan",
              {builder.activation({1, tokens, scan.heads, scan.head_size}),
               builder.activation({1, tokens, scan.heads}), builder.coefficients("ssm_a", rates),
               b_or_c, b_or_c, state({1, scan.heads, scan.head_size, scan.states})});
  const Operand y = builder.rows(scan.heads * scan.head_size);
  builder.add("ssm_d", "mul",
              {builder.activation({tokens, scan.heads, scan.head_size}),
               builder.coefficients("ssm_d", {scan.heads, 1})});
  builder.add("ssm_d.add", "add", {y, y});
  builder.gate("ssm_gate", y, "silu");
}

// Models store the queries, keys, values and gate as one matrix or two.
void add_delta_projections(Builder& builder, int64_t convolved, int64_t gate) {
  for (const char* stem : {"ssm_in", "attn_qkv_gate"}) {
    if (builder.has_weight(stem)) return builder.project(stem, builder.width(), convolved + gate);
  }
  builder.project("attn_qkv", builder.width(), convolved);
  builder.project("attn_gate", builder.width(), gate);
}

void add_rate_projections(Builder& builder, int64_t heads) {
  for (const char* stem : {"ssm_ba", "ssm_beta_alpha"}) {
    if (builder.has_weight(stem)) return builder.project(stem, builder.width(), 2 * heads);
  }
  builder.project("ssm_beta", builder.width(), heads);
  builder.project("ssm_alpha", builder.width(), heads);
}

// beta = sigmoid(b), and decay = ssm_a * softplus(a + bias).
void add_beta_and_decay(Builder& builder, int64_t heads) {
  const Operand rates = builder.rows(heads);
  add_rate_projections(builder, heads);
  builder.add("ssm_beta.sigmoid", "sigmoid", {rates});
  builder.add("ssm_dt", "add", {rates, builder.coefficients("ssm_dt.bias", {heads})});
  builder.add("ssm_dt.softplus", "softplus", {rates});
  builder.add("ssm_a", "mul", {rates, builder.coefficients("ssm_a", {heads})});
}

}  // namespace

void add_mamba(Builder& builder) {
  const int64_t inner = builder.shape_of("ssm_out.weight", 2)[1];
  const int64_t states = builder.shape_of("ssm_a", 2)[1];
  const int64_t rank = builder.shape_of("ssm_dt.weight", 2)[1];
  builder.project("ssm_in", builder.width(), 2 * inner);
  add_convolution(builder, "ssm_conv1d", inner, "silu");
  builder.project("ssm_x", inner, rank + 2 * states);
  for (const auto& [stem, length] :
       {std::pair("ssm_dt_norm", rank), {"ssm_b_norm", states}, {"ssm_c_norm", states}}) {
    if (builder.has_weight(stem)) {
      builder.norm(stem, builder.rows(length));
    } else if (builder.count("ssm.dt_b_c_rms").value_or(0) != 0) {
      builder.norm_without_weight(stem, builder.rows(length));
    }
  }
  builder.project("ssm_dt", rank, inner);
  add_scan(builder, {.heads = inner, .head_size = 1, .groups = 1, .states = states},
           {inner, states});
  builder.project("ssm_out", inner, builder.width());
}

void add_mamba2(Builder& builder) {
  const int64_t inner = builder.shape_of("ssm_out.weight", 2)[1];
  const int64_t heads = builder.shape_of("ssm_dt.bias", 1)[0];
  const Scan scan{.heads = heads,
                  .head_size = size_of_each(inner, heads, "heads"),
                  .groups = builder.count("ssm.group_count").value_or(1),
                  .states = builder.positive_count("ssm.state_size")};
  const int64_t group_size = size_of_each(heads, scan.groups, "groups of heads") * scan.head_size;
  const int64_t convolved = inner + 2 * scan.groups * scan.states;
  builder.project("ssm_in", builder.width(), inner + convolved + heads);
  add_convolution(builder, "ssm_conv1d", convolved, "silu");
  builder.add("ssm_dt", "add", {builder.rows(heads), builder.coefficients("ssm_dt.bias", {heads})});
  add_scan(builder, scan, {heads});
  builder.norm_if_present("ssm_norm",
                          builder.activation({builder.tokens(), scan.groups, group_size}));
  builder.project("ssm_out", inner, builder.width());
}

void add_gated_delta(Builder& builder) {
  const int64_t tokens = builder.tokens();
  const int64_t inner = builder.shape_of("ssm_out.weight", 2)[1];
  const int64_t heads = builder.shape_of("ssm_dt.bias", 1)[0];
  const int64_t value_size = size_of_each(inner, heads, "heads");
  const int64_t key_heads = builder.positive_count("ssm.group_count");
  const int64_t key_size = builder.positive_count("ssm.state_size");
  size_of_each(heads, key_heads, "groups of heads");
  const int64_t convolved = 2 * key_heads * key_size + inner;
  add_delta_projections(builder, convolved, inner);
  add_beta_and_decay(builder, heads);
  add_convolution(builder, "ssm_conv1d", convolved, "silu");

  const Operand q_or_k = builder.activation({1, tokens, key_heads, key_size});
  const Operand rates = builder.activation({1, tokens, heads});
  builder.add("ssm_q.normalize", "l2_normalize", {q_or_k});
  builder.add("ssm_k.normalize", "l2_normalize", {q_or_k});
  builder.add("gated_delta", "gated_delta",
              {q_or_k, q_or_k, builder.activation({1, tokens, heads, value_size}), rates, rates,
               state({1, heads, key_size, value_size})},
              builder.architecture().tiles_key_heads ? "sharing=tiled" : "sharing=grouped");
  builder.norm("ssm_norm", builder.activation({tokens, heads, value_size}));
  builder.gate("ssm_gate", builder.rows(inner), "silu");
  builder.project("ssm_out", inner, builder.width());
}

// LFM2's: a convolution between two gates.
void add_short_convolution(Builder& builder) {
  const int64_t width = builder.width();
  const Operand x = builder.rows(width);
  builder.project("shortconv.in_proj", width, 3 * width);
  builder.add("shortconv.in_gate", "mul", {x, x});
  add_convolution(builder, "shortconv.conv", width, "none");
  builder.add("shortconv.out_gate", "mul", {x, x});
  builder.project("shortconv.out_proj", width, width);
}

}  // namespace assay::gguf
