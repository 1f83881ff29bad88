#include "datasets/gguf/architectures.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "framework/support/text.h"

namespace assay::gguf {
namespace {

constexpr auto architectures = std::to_array<Architecture>({
    {.names = "llama mistral3 internlm2 xverse ernie4_5 ernie4_5-moe chatglm glm4",
     .pairing = Pairing::adjacent},
    {.names = "granite granitemoe granitehybrid",
     .pairing = Pairing::adjacent,
     .divides_logits = true,
     .rope_is_optional = true},
    {.names = "smollm3", .pairing = Pairing::adjacent, .rope_in = RopeIn::three_blocks_of_four},
    {.names = "arcee", .pairing = Pairing::adjacent, .activation = Activation::squared_relu},
    {.names = "deepseek deepseek2", .pairing = Pairing::adjacent, .normalizes_experts = false},
    {.names = "qwen qwen2 qwen2vl qwen3 qwen3moe qwen3vl qwen3vlmoe phi3 phimoe exaone minimax-m2"},
    {.names = "qwen2moe olmoe dots1 bailingmoe2", .normalizes_experts = false},
    {.names = "qwen3next", .feed_forward_norm = "post_attention_norm", .gates_attention = true},
    {.names = "qwen35 qwen35moe",
     .feed_forward_norm = "post_attention_norm",
     .gates_attention = true,
     .tiles_key_heads = true},
    {.names = "seed_oss", .feed_forward_norm = "post_attention_norm"},
    {.names = "glm4moe",
     .feed_forward_norm = "post_attention_norm",
     .gating = Gating::sigmoid,
     .normalizes_experts = false},
    {.names = "gpt-oss",
     .activation = Activation::clamped_swiglu,
     .feed_forward_norm = "post_attention_norm",
     .window_period = 2,
     .gating = Gating::softmax_of_chosen,
     .normalizes_experts = false},
    {.names = "gemma", .activation = Activation::geglu, .scales_embedding = true},
    {.names = "gemma2",
     .activation = Activation::geglu,
     .scales_embedding = true,
     .window_period = 2,
     .default_window = 4096,
     .default_attention_cap = 50,
     .default_logit_cap = 30,
     .blocks_if_scaled_by_width = 46},
    {.names = "gemma3",
     .activation = Activation::geglu,
     .scales_embedding = true,
     .window_period = 6,
     .default_windowed_rope_base = 10'000,
     .stretches_windowed_rope = false,
     .blocks_if_scaled_by_width = 62},
    {.names = "gemma4",
     .activation = Activation::geglu,
     .scales_embedding = true,
     .window_period = 6,
     .default_windowed_rope_base = 10'000,
     .stretches_windowed_rope = false,
     .norms_values = true,
     .norms_router_input = true},
    {.names = "olmo", .pairing = Pairing::adjacent, .norm = Norm::layer_without_weight},
    {.names = "olmo2",
     .mixer_norm = "post_attention_norm",
     .feed_forward_norm = "post_ffw_norm",
     .window_period = 4,
     .stretches_windowed_rope = false},
    {.names = "exaone4",
     .mixer_norm = "post_attention_norm",
     .feed_forward_norm = "post_ffw_norm",
     .window_period = 4,
     .rope_in = RopeIn::windowed_blocks},
    {.names = "gpt2 starcoder",
     .pairing = Pairing::none,
     .norm = Norm::layer,
     .activation = Activation::gelu},
    {.names = "gptneox starcoder2", .norm = Norm::layer, .activation = Activation::gelu},
    {.names = "phi2 falcon",
     .norm = Norm::layer,
     .activation = Activation::gelu,
     .feed_forward_norm = ""},
    {.names = "stablelm", .norm = Norm::layer, .feed_forward_norm = ""},
    {.names = "orion", .norm = Norm::layer},
    {.names = "nemotron", .norm = Norm::layer, .activation = Activation::squared_relu},
    {.names = "command-r",
     .pairing = Pairing::adjacent,
     .norm = Norm::layer,
     .feed_forward_norm = ""},
    {.names = "cohere2",
     .pairing = Pairing::adjacent,
     .norm = Norm::layer,
     .feed_forward_norm = "",
     .window_period = 4,
     .rope_in = RopeIn::windowed_blocks},
    {.names = "bert",
     .pairing = Pairing::none,
     .norm = Norm::layer,
     .activation = Activation::gelu,
     .mixer_norm = "attn_output_norm",
     .feed_forward_norm = "layer_output_norm",
     .output_norm = "",
     .is_encoder = true},
    {.names = "nomic-bert",
     .norm = Norm::layer,
     .mixer_norm = "attn_output_norm",
     .feed_forward_norm = "layer_output_norm",
     .output_norm = "",
     .is_encoder = true},
    {.names = "mamba mamba2", .pairing = Pairing::none, .parts = BlockParts::either},
    {.names = "jamba", .pairing = Pairing::none, .normalizes_experts = false},
    {.names = "nemotron_h nemotron_h_moe",
     .pairing = Pairing::none,
     .activation = Activation::squared_relu,
     .parts = BlockParts::either,
     .feed_forward_norm = "attn_norm",
     .gating = Gating::sigmoid,
     .normalizes_experts = false},
    {.names = "lfm2 lfm2moe", .output_norm = "token_embd_norm"},
});

}  // namespace

const Architecture& find_architecture(std::string_view name) {
  if (name.empty()) refuse("it names no architecture: general.architecture is missing or no text");
  std::vector<std::string_view> known;
  for (const Architecture& architecture : architectures) {
    for (const std::string_view each : split(architecture.names, ' ')) {
      if (each == name) return architecture;
      known.push_back(each);
    }
  }
  std::ranges::sort(known);
  refuse("unknown architecture '{}'; assay knows {}", excerpt(name), fmt::join(known, ", "));
}

}  // namespace assay::gguf
