// Attention, with its projections, its rope and its cache.
#include <cmath>

#include "datasets/gguf/builder.h"
#include "framework/support/text.h"

namespace assay::gguf {
namespace {

constexpr DType cache_dtype = DType::f16;

struct Heads {
  int64_t queries;
  int64_t keys;  // and as many of values
  int64_t key_size;
  int64_t value_size;
};

// 0 if this block sees the whole context.
int64_t window_of(const Builder& builder) {
  const Architecture& architecture = builder.architecture();
  const std::string pattern = "attention.sliding_window_pattern";
  const int64_t size =
      builder.count("attention.sliding_window").value_or(architecture.default_window);
  if (builder.is_list(pattern)) return builder.count(pattern) != 0 ? size : 0;
  const int64_t period = builder.count(pattern).value_or(architecture.window_period);
  const bool ends_period = period > 0 && (builder.block() + 1) % period == 0;
  return ends_period ? 0 : size;
}

// A block with a window may have its own value of a key.
std::optional<int64_t> count_for_block(const Builder& builder, const std::string& key) {
  const std::optional<int64_t> own = builder.count(key + "_swa");
  return window_of(builder) > 0 && own ? own : builder.count(key);
}

bool has_rope(const Builder& builder) {
  const Architecture& architecture = builder.architecture();
  if (architecture.pairing == Pairing::none) return false;
  if (architecture.rope_is_optional && builder.count("rope.scaling.finetuned") == 0) return false;
  if (architecture.rope_in == RopeIn::three_blocks_of_four) return (builder.block() + 1) % 4 != 0;
  if (architecture.rope_in == RopeIn::windowed_blocks) {
    return window_of(builder) > 0 || builder.count("attention.sliding_window").value_or(0) == 0;
  }
  return true;
}

double rope_base(const Builder& builder) {
  const double base = builder.number("rope.freq_base").value_or(10'000);
  if (window_of(builder) == 0) return base;
  const double usual = builder.architecture().default_windowed_rope_base;
  return builder.number("rope.freq_base_swa").value_or(usual > 0 ? usual : base);
}

// How many times longer the rope makes the context than it was in training.
double rope_stretch(const Builder& builder) {
  if (builder.text("rope.scaling.type") == "none") return 1;
  const double factor = builder.number("rope.scaling.factor")
                            .value_or(builder.number("rope.scale_linear").value_or(1));
  return factor > 0 ? factor : 1;
}

bool uses_yarn(const Builder& builder) {
  return builder.text("rope.scaling.type") == "yarn" && rope_stretch(builder) != 1;
}

// LongRoPE has one list for contexts up to the original, and one for longer ones.
std::optional<Operand> stored_factors(Builder& builder, int64_t pairs) {
  const int64_t original =
      builder.count("rope.scaling.original_context_length").value_or(builder.context());
  std::string taken = "rope_factors_short.weight";
  std::string other = "rope_factors_long.weight";
  if (builder.context() > original) std::swap(taken, other);
  builder.set_aside(other, "serves contexts of other lengths");
  if (std::optional<Operand> factors = builder.shared_floats(taken, pairs)) return factors;
  return builder.shared_floats("rope_freqs.weight", pairs);
}

void add_rope(Builder& builder, const std::string& name, int64_t heads, int64_t size) {
  const Architecture& architecture = builder.architecture();
  const int64_t dims = count_for_block(builder, "rope.dimension_count").value_or(size);
  if (dims > size || dims % 2 != 0) refuse("its rope cannot turn {} of a head's {}", dims, size);
  if (dims == 0) return;
  std::vector<Operand> inputs{builder.activation({1, heads, builder.tokens(), size}),
                              Builder::indices({1, builder.tokens()})};
  std::string params = fmt::format("pairing={} base={} dims={}",
                                   architecture.pairing == Pairing::halves ? "halves" : "adjacent",
                                   real_text(rope_base(builder)), dims);
  if (window_of(builder) > 0 && !architecture.stretches_windowed_rope) {
    return builder.add(name, "rope", std::move(inputs), params);
  }

  double gain = builder.number("rope.scaling.attn_factor").value_or(1);
  std::optional<Operand> factors = stored_factors(builder, dims / 2);
  if (uses_yarn(builder)) {
    // It stretches each frequency by a factor of its own.
    if (!factors) factors = Operand{DType::f32, {dims / 2}};
    const bool gain_is_in_scores = builder.number("rope.scaling.yarn_log_multiplier").has_value();
    if (!gain_is_in_scores) gain *= 1 + 0.1 * std::log(rope_stretch(builder));
  } else if (rope_stretch(builder) != 1) {
    params += " position_scale=" + real_text(1 / rope_stretch(builder));
  }
  if (factors) inputs.push_back(*factors);
  if (gain != 1) params += " gain=" + real_text(gain);
  builder.add(name, "rope", std::move(inputs), params);
}

Operand keys_or_values(const Builder& builder, int64_t heads, int64_t size) {
  Operand all = builder.activation({1, heads, builder.context(), size});
  if (builder.has_cache()) all.dtype = cache_dtype;
  return all;
}

void add_cache_update(Builder& builder, const std::string& name, int64_t heads, int64_t size) {
  if (!builder.has_cache()) return;
  Operand position = Builder::indices({1});
  position.values = std::to_string(builder.context() - builder.tokens());
  builder.add(name, "cache_update",
              {keys_or_values(builder, heads, size),
               builder.activation({1, heads, builder.tokens(), size}), position});
}

// Empty for the usual one.
std::optional<double> score_scale(const Builder& builder, const Heads& heads) {
  const Architecture& architecture = builder.architecture();
  if (const double stated = builder.number("attention.scale").value_or(0)) return stated;
  if (architecture.norms_values) return 1;
  if (builder.count("block_count") != architecture.blocks_if_scaled_by_width) return std::nullopt;
  return std::sqrt(static_cast<double>(heads.queries) / static_cast<double>(builder.width()));
}

// More kernels serve the plain op, so it is taken wherever it says the same.
void add_scores(Builder& builder, const Heads& heads, std::optional<double> scale) {
  const int64_t tokens = builder.tokens();
  std::vector<Operand> inputs{builder.activation({1, heads.queries, tokens, heads.key_size}),
                              keys_or_values(builder, heads.keys, heads.key_size),
                              keys_or_values(builder, heads.keys, heads.value_size)};
  const int64_t window = window_of(builder);
  const double cap = builder.number("attn_logit_softcapping")
                         .value_or(builder.architecture().default_attention_cap);
  const bool has_sinks = builder.has_weight("attn_sinks");
  const bool has_offset = tokens > 1 && tokens < builder.context();
  const bool is_plain = window == 0 && cap == 0 && !has_sinks && !has_offset;
  const bool is_causal = builder.has_cache() && (tokens > 1 || !is_plain);

  std::string params = fmt::format("causal={}", is_causal);
  if (scale) params += " scale=" + real_text(*scale);
  if (window > 0) params += fmt::format(" window={}", window);
  if (cap != 0) params += " softcap=" + real_text(cap);
  if (has_sinks) {
    inputs.push_back(builder.activation({0}));  // no mask
    inputs.push_back(builder.coefficients("attn_sinks.weight", {heads.queries}));
  }
  builder.add("attention", is_plain ? "attention" : "masked_attention", std::move(inputs), params);
}

// Mistral's long models sharpen each query by its position.
void add_temperature(Builder& builder, int64_t query_length) {
  if (builder.number("attention.temperature_scale").value_or(0) == 0) return;
  builder.add("attn_q.temperature", "mul", {builder.rows(query_length), builder.rows(1)});
}

// The last blocks of a model may read the cache of earlier ones.
bool has_own_keys(const Builder& builder) {
  const int64_t sharing = builder.count("attention.shared_kv_layers").value_or(0);
  return sharing == 0 || builder.block() < builder.positive_count("block_count") - sharing;
}

// Where the keys leave a size out, the tensors' shapes give it.
Heads heads_of(const Builder& builder) {
  Heads heads{.queries = builder.positive_count("attention.head_count")};
  const int64_t merged = builder.shape_of("attn_output.weight", 2)[1];
  heads.value_size = count_for_block(builder, "attention.value_length")
                         .value_or(size_of_each(merged, heads.queries, "heads"));
  heads.key_size = count_for_block(builder, "attention.key_length").value_or(heads.value_size);
  if (const std::optional<int64_t> stated = builder.count("attention.head_count_kv")) {
    heads.keys = *stated;
  } else if (builder.has_weight("attn_k")) {
    heads.keys = size_of_each(builder.shape_of("attn_k.weight", 2)[0], heads.key_size,
                              "elements for each head of keys");
  } else {
    heads.keys = heads.queries;
  }
  size_of_each(heads.queries, heads.keys, "groups of heads");
  return heads;
}

void add_projections(Builder& builder, const Heads& heads) {
  const int64_t queries =
      heads.queries * heads.key_size * (builder.architecture().gates_attention ? 2 : 1);
  const int64_t keys = heads.keys * heads.key_size;
  const int64_t values = heads.keys * heads.value_size;
  const double limit = builder.number("attention.clamp_kqv").value_or(0);
  const auto project = [&](const std::string& stem, int64_t length) {
    builder.project(stem, builder.width(), length);
    if (limit <= 0) return;
    builder.add(stem + ".clamp", "clamp", {builder.rows(length)},
                fmt::format("min=-{0} max={0}", real_text(limit)));
  };
  if (builder.has_weight("attn_qkv")) return project("attn_qkv", queries + keys + values);
  project("attn_q", queries);
  if (!has_own_keys(builder)) return;
  project("attn_k", keys);
  const bool keys_are_values = builder.architecture().norms_values && !builder.has_weight("attn_v");
  if (!keys_are_values) project("attn_v", values);
}

void add_keys_and_values(Builder& builder, const Heads& heads) {
  const int64_t tokens = builder.tokens();
  builder.norm_if_present("attn_k_norm", builder.activation({tokens, heads.keys, heads.key_size}));
  if (builder.architecture().norms_values) {
    builder.norm_without_weight("attn_v_norm",
                                builder.activation({tokens, heads.keys, heads.value_size}));
  }
  if (has_rope(builder)) add_rope(builder, "attn_k.rope", heads.keys, heads.key_size);
  add_cache_update(builder, "cache_k", heads.keys, heads.key_size);
  add_cache_update(builder, "cache_v", heads.keys, heads.value_size);
}

// Each head has a matrix of its own, as an expert has.
void add_head_products(Builder& builder, const std::string& stem, const Shape& weights) {
  const int64_t heads = weights[0];
  builder.add(
      stem, "expert_matmul",
      {builder.activation({builder.tokens(), heads, weights[2]}),
       builder.weights(stem + ".weight", weights), Builder::indices({builder.tokens(), heads})});
}

// Gives the length of all heads together.
int64_t add_latent_queries(Builder& builder) {
  if (!builder.has_weight("attn_q_a")) return builder.project("attn_q", builder.width());
  const int64_t rank = builder.project("attn_q_a", builder.width());
  builder.norm("attn_q_a_norm", builder.rows(rank));
  return builder.project("attn_q_b", rank);
}

}  // namespace

void add_attention(Builder& builder) {
  const Heads heads = heads_of(builder);
  add_projections(builder, heads);
  builder.norm_if_present("attn_q_norm",
                          builder.activation({builder.tokens(), heads.queries, heads.key_size}));
  if (has_rope(builder)) add_rope(builder, "attn_q.rope", heads.queries, heads.key_size);
  add_temperature(builder, heads.queries * heads.key_size);
  if (has_own_keys(builder)) {
    add_keys_and_values(builder, heads);
  } else {
    for (const char* stem : {"attn_k", "attn_k_norm", "attn_v"}) {
      builder.set_aside(fmt::format("blk.{}.{}.weight", builder.block(), stem),
                        "its block reads the cache of another");
    }
  }
  add_scores(builder, heads, score_scale(builder, heads));
  const int64_t merged = heads.queries * heads.value_size;
  if (builder.architecture().gates_attention) {
    builder.gate("attn_gate", builder.rows(merged), "sigmoid");
  }
  builder.project("attn_output", merged, builder.width());
}

// DeepSeek's: keys and values come from one short vector, beside a part of the key that is turned.
void add_latent_attention(Builder& builder) {
  const int64_t count = builder.positive_count("attention.head_count");
  const int64_t turned = builder.positive_count("rope.dimension_count");
  const int64_t rank = builder.shape_of("attn_kv_a_norm.weight", 1)[0];
  const int64_t query_size = size_of_each(add_latent_queries(builder), count, "heads");
  const int64_t value_size =
      size_of_each(builder.shape_of("attn_output.weight", 2)[1], count, "heads");
  builder.project("attn_kv_a_mqa", builder.width(), rank + turned);
  builder.norm("attn_kv_a_norm", builder.rows(rank));
  add_rope(builder, "attn_q.rope", count, turned);
  add_rope(builder, "attn_k.rope", 1, turned);
  add_temperature(builder, count * query_size);

  double gain = 1;
  if (uses_yarn(builder)) {
    gain += builder.number("rope.scaling.yarn_log_multiplier").value_or(0) *
            std::log(rope_stretch(builder));
  }
  const double scale = gain * gain / std::sqrt(query_size);
  if (builder.has_weight("attn_k_b")) {
    // The cache holds the short vector, and the queries are brought to it.
    add_head_products(builder, "attn_k_b", {count, rank, query_size - turned});
    add_cache_update(builder, "cache_k", 1, rank + turned);
    add_scores(builder,
               {.queries = count, .keys = 1, .key_size = rank + turned, .value_size = rank}, scale);
    add_head_products(builder, "attn_v_b", {count, value_size, rank});
    builder.set_aside(fmt::format("blk.{}.attn_kv_b.weight", builder.block()),
                      "attn_k_b and attn_v_b hold the same weights");
  } else {
    builder.project("attn_kv_b", rank, count * (query_size - turned + value_size));
    add_cache_update(builder, "cache_k", count, query_size);
    add_cache_update(builder, "cache_v", count, value_size);
    add_scores(builder,
               {.queries = count, .keys = count, .key_size = query_size, .value_size = value_size},
               scale);
  }
  builder.project("attn_output", count * value_size, builder.width());
}

}  // namespace assay::gguf
