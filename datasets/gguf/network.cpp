// A model from its embedding to its head. The tensors that a block has say what its parts are.
#include <algorithm>
#include <cmath>

#include "datasets/gguf/builder.h"
#include "framework/case/phases.h"
#include "framework/support/text.h"

namespace assay::gguf {
namespace {

using AddPart = void(Builder&);

bool has_block(const Header& header, int64_t block) {
  const std::string prefix = fmt::format("blk.{}.", block);
  const auto next = header.tensors.lower_bound(prefix);
  return next != header.tensors.end() && next->first.starts_with(prefix);
}

// Sets aside the last ones, if they only draft further tokens.
int64_t running_blocks(const Header& header, Builder& builder) {
  int64_t present = 0;
  while (has_block(header, present)) ++present;
  const int64_t blocks = builder.count("block_count").value_or(present);
  const int64_t running = blocks - builder.count("nextn_predict_layers").value_or(0);
  if (running < 1) refuse("it has no blocks");
  if (present < running) refuse("it should have {} blocks, but lacks blk.{}", running, present);
  for (int64_t block = running; block < std::min(blocks, present); ++block) {
    const std::string prefix = fmt::format("blk.{}.", block);
    for (auto each = header.tensors.lower_bound(prefix);
         each != header.tensors.end() && each->first.starts_with(prefix); ++each) {
      builder.set_aside(each->first, "serves only speculative decoding");
    }
  }
  return running;
}

// Gemma 4 gives each block a short embedding of its own.
void add_block_embeddings(Builder& builder) {
  const int64_t all = builder.project("per_layer_model_proj", builder.width());
  const int64_t each = builder.shape_of("per_layer_proj_norm.weight", 1)[0];
  const int64_t blocks = size_of_each(all, each, "elements of a block's embedding");
  builder.scale("per_layer_model_proj.scale", builder.rows(all), 1 / std::sqrt(builder.width()));
  builder.norm("per_layer_proj_norm", builder.activation({builder.tokens(), blocks, each}));
  builder.look_up("per_layer_token_embd", all);
  builder.scale("per_layer_token_embd.scale", builder.rows(all), std::sqrt(each));
  builder.add("per_layer_embd", "add", {builder.rows(all), builder.rows(all)});
  builder.scale("per_layer_embd.scale", builder.rows(all), std::sqrt(0.5));
}

void add_embedding(Builder& builder) {
  const Architecture& architecture = builder.architecture();
  const Operand x = builder.rows(builder.width());
  builder.look_up("token_embd", builder.width());
  const double usual_scale = architecture.scales_embedding ? std::sqrt(builder.width()) : 1;
  builder.scale("token_embd.scale", x, builder.number("embedding_scale").value_or(usual_scale));
  for (const std::string stem : {"token_types", "position_embd"}) {
    if (!builder.has_weight(stem)) continue;
    builder.look_up(stem, builder.width());
    builder.add(stem + ".add", "add", {x, x});
  }
  if (architecture.output_norm != "token_embd_norm") builder.norm_if_present("token_embd_norm", x);
  if (builder.has_weight("per_layer_token_embd")) add_block_embeddings(builder);
}

// Null if the block has none.
AddPart* mixer_of(const Builder& builder) {
  if (builder.has_weight("ssm_x")) return add_mamba;
  for (const char* stem : {"ssm_ba", "ssm_beta_alpha", "ssm_beta"}) {
    if (builder.has_weight(stem)) return add_gated_delta;
  }
  if (builder.has_weight("ssm_in")) return add_mamba2;
  if (builder.has_weight("shortconv.conv")) return add_short_convolution;
  if (builder.has_weight("attn_kv_a_mqa")) return add_latent_attention;
  const bool may_lack_one = builder.architecture().parts == BlockParts::either;
  const bool has_other_part = builder.has_weight("ffn_up") || builder.has_weight("ffn_gate_inp");
  return may_lack_one && has_other_part ? nullptr : add_attention;
}

void add_residual(Builder& builder, const std::string& name) {
  const Operand x = builder.rows(builder.width());
  builder.scale(name + ".scale", x, builder.number("residual_scale").value_or(1));
  builder.add(name, "add", {x, x});
}

// Those that the architecture requires have their own places.
void add_extra_norms(Builder& builder, std::initializer_list<const char*> stems) {
  const Architecture& architecture = builder.architecture();
  for (const char* stem : stems) {
    if (stem == architecture.mixer_norm || stem == architecture.feed_forward_norm) continue;
    builder.norm_if_present(stem, builder.rows(builder.width()));
  }
}

void add_required_norm(Builder& builder, std::string_view stem) {
  if (!stem.empty()) builder.norm(std::string(stem), builder.rows(builder.width()));
}

void add_feed_forward_part(Builder& builder) {
  add_required_norm(builder, builder.architecture().feed_forward_norm);
  add_extra_norms(builder, {"ffn_norm", "pre_ffw_norm_2"});
  const bool has_experts = builder.has_weight("ffn_gate_inp");
  const bool has_dense = !has_experts || builder.has_weight("ffn_up");
  if (has_dense) add_feed_forward(builder, "");
  if (has_experts) add_experts(builder);
  add_extra_norms(builder, {"post_ffw_norm_1", "post_ffw_norm_2", "post_ffw_norm"});
  const Operand x = builder.rows(builder.width());
  if (has_dense && has_experts) builder.add("ffn_sum", "add", {x, x});
  add_residual(builder, "ffn_residual");
}

void add_own_embedding(Builder& builder) {
  const int64_t length = builder.project("inp_gate", builder.width());
  builder.gate("inp_gate.activation", builder.rows(length), "gelu_tanh");
  builder.project("proj", length, builder.width());
  builder.norm("post_norm", builder.rows(builder.width()));
  add_residual(builder, "embedding_residual");
}

void add_block(Builder& builder) {
  AddPart* const add_mixer = mixer_of(builder);
  if (add_mixer != nullptr) {
    add_required_norm(builder, builder.architecture().mixer_norm);
    add_mixer(builder);
    add_extra_norms(builder, {"attn_norm_2", "post_attention_norm"});
    add_residual(builder, "attn_residual");
  }
  if (add_mixer == nullptr || builder.architecture().parts != BlockParts::either) {
    add_feed_forward_part(builder);
  }
  if (builder.has_weight("inp_gate")) add_own_embedding(builder);
  if (builder.has_weight("layer_output_scale")) {
    builder.add(
        "layer_output_scale", "mul",
        {builder.rows(builder.width()), builder.coefficients("layer_output_scale.weight", {1})});
  }
}

void add_logits(Builder& builder) {
  const Architecture& architecture = builder.architecture();
  int64_t words = builder.shape_of("token_embd.weight", 2)[0];
  if (builder.has_weight("output")) {
    words = builder.project("output", builder.width());
  } else {
    const Operand tied = builder.weights("token_embd.weight", {words, builder.width()});
    builder.add("output", "fully_connected", {builder.rows(builder.width()), tied});
  }
  const Operand logits = builder.rows(words);
  const double scale = builder.number("logit_scale").value_or(0);
  builder.scale("output.scale", logits,
                architecture.divides_logits && scale != 0 ? 1 / scale : scale);
  const double cap =
      builder.number("final_logit_softcapping").value_or(architecture.default_logit_cap);
  if (cap == 0) return;
  builder.scale("output.cap.divide", logits, 1 / cap);
  builder.add("output.cap", "tanh", {logits});
  builder.scale("output.cap.multiply", logits, cap);
}

void add_classifier(Builder& builder) {
  int64_t length = builder.width();
  if (builder.has_weight("cls")) {
    length = builder.project("cls", length);
    builder.add("cls.tanh", "tanh", {builder.rows(length)});
  }
  if (builder.has_weight("cls.output")) builder.project("cls.output", length);
}

// An encoder pools all its tokens. A decoder predicts from its last.
void add_head(Builder& builder) {
  const bool pools = !builder.has_cache();
  constexpr int64_t mean_pooling = 1;
  const Operand all_tokens = builder.rows(builder.width());
  builder.enter_head();
  const std::string norm(builder.architecture().output_norm);
  if (!norm.empty()) builder.norm(norm, pools ? all_tokens : builder.rows(builder.width()));
  if (!pools) add_logits(builder);
  if (pools && builder.count("pooling_type") == mean_pooling) {
    builder.add("pooling", "reduce_mean", {all_tokens}, "axes=0");
  }
  add_classifier(builder);
}

}  // namespace

std::vector<Step> steps_of(const Header& header, std::optional<int64_t> tokens,
                           std::optional<int64_t> context) {
  constexpr int64_t usual_length = 512;
  constexpr int64_t longest = 1 << 30;
  for (const std::optional<int64_t> size : {tokens, context}) {
    if (size && (*size < 1 || *size > longest)) refuse("tokens and context must be from 1 to 2^30");
  }
  const bool has_cache = !is_encoder(header);
  const int64_t trained =
      header.count(header.text("general.architecture") + ".context_length").value_or(0);
  const int64_t usual = trained > 0 ? std::min(usual_length, trained) : usual_length;
  if (!has_cache) {
    const int64_t length = tokens.value_or(context.value_or(usual));
    return {{.tokens = length, .context = length}};
  }
  if (!tokens) {
    const int64_t seen = context.value_or(usual);
    return {{.tokens = std::min(seen, usual_length), .context = seen, .phase = prompt_phase},
            {.tokens = 1, .context = seen, .phase = token_phase}};
  }
  const int64_t seen = context.value_or(*tokens == 1 ? usual : *tokens);
  if (seen < *tokens) {
    refuse("context={} is less than tokens={}, but it counts the new tokens too", seen, *tokens);
  }
  return {{.tokens = *tokens, .context = seen}};
}

Network network_of(const Header& header, const Step& step, DType activations) {
  Builder builder(header, step, activations);
  const int64_t blocks = running_blocks(header, builder);
  add_embedding(builder);
  for (int64_t block = 0; block < blocks; ++block) {
    builder.enter_block(block);
    add_block(builder);
  }
  add_head(builder);
  return builder.finish();
}

}  // namespace assay::gguf
