// How models differ in ways that their keys and tensors do not show.
#pragma once

#include <cstdint>
#include <string_view>

namespace assay::gguf {

enum class Pairing : uint8_t { none, halves, adjacent };
enum class Norm : uint8_t { rms, layer, layer_without_weight };
// clamped_swiglu is gpt-oss's: g * sigmoid(1.702 g) * (up + 1), with g up to 7 and up within 7.
enum class Activation : uint8_t { swiglu, geglu, gelu, squared_relu, clamped_swiglu };
// How a router's scores become the weights of experts, in the order of `expert_gating_func`.
enum class Gating : uint8_t { softmax = 1, sigmoid, softmax_of_chosen };
enum class RopeIn : uint8_t { every_block, windowed_blocks, three_blocks_of_four };
// A mixer is attention, or what stands in its place.
enum class BlockParts : uint8_t { mixer_and_feed_forward, either };

struct Architecture {
  std::string_view names;  // values of general.architecture, with spaces between them
  Pairing pairing = Pairing::halves;
  Norm norm = Norm::rms;
  Activation activation = Activation::swiglu;
  BlockParts parts = BlockParts::mixer_and_feed_forward;
  // The norms that each part of a block must have; others are applied if the file has them.
  std::string_view mixer_norm = "attn_norm";
  std::string_view feed_forward_norm = "ffn_norm";
  std::string_view output_norm = "output_norm";
  bool is_encoder = false;
  bool scales_embedding = false;  // by the root of the width
  bool divides_logits = false;    // by logit_scale, which otherwise multiplies them

  // The last block of each period has no window. With 0, all have one, if the file gives its size.
  int64_t window_period = 0;
  int64_t default_window = 0;
  double default_windowed_rope_base = 0;  // 0: that of the other blocks
  bool stretches_windowed_rope = true;    // as it does that of the other blocks
  RopeIn rope_in = RopeIn::every_block;
  bool rope_is_optional = false;  // it has none if rope.scaling.finetuned is false
  double default_attention_cap = 0;
  double default_logit_cap = 0;
  // The model of this many blocks scales its scores by width / heads, not by a head's size.
  int64_t blocks_if_scaled_by_width = 0;
  bool gates_attention = false;  // attn_q has a gate for each head after its query
  bool tiles_key_heads = false;  // in the gated delta rule, where others repeat each in turn
  bool norms_values = false;     // without a weight; the scores are then not scaled

  bool norms_router_input = false;
  Gating gating = Gating::softmax;
  bool normalizes_experts = true;  // the weights of those chosen sum to 1
};

// Throws InputError for one that is not known.
const Architecture& find_architecture(std::string_view name);

}  // namespace assay::gguf
