// Each is the header that the model's GGUF file has, and takes the way that such a file does.
#include "datasets/suites/quantized_models.h"

#include <fmt/core.h>

#include "datasets/gguf/layers.h"

namespace assay {
namespace {

class Description {
 public:
  Description(const std::string& architecture, const std::map<std::string, double>& settings) {
    header_.settings["general.architecture"] = {.text = architecture};
    for (const auto& [key, value] : settings) {
      header_.settings[fmt::format("{}.{}", architecture, key)] = {.numbers = {value}};
    }
  }

  void add(const std::string& stem, DType dtype, Shape shape) {
    header_.tensors[stem + ".weight"] = {&gguf::format_of(dtype), std::move(shape)};
  }

  void add(int block, std::string_view stem, DType dtype, Shape shape) {
    add(fmt::format("blk.{}.{}", block, stem), dtype, std::move(shape));
  }

  void add_layers_to(Suite& suite) const {
    for (const gguf::Step& step : gguf::steps_of(header_, /*tokens=*/{}, /*context=*/{})) {
      for (const gguf::Layer& layer : distinct(network_of(header_, step, DType::f32).layers)) {
        suite.add(fmt::format("{} name={} count={}", layer.line(), layer.name, layer.count));
      }
    }
  }

 private:
  gguf::Header header_;
};

// Q4_K_M keeps attn_v and ffn_down in q6_k in the first and last eighths, and every third between.
DType sensitive_dtype(int block, int blocks) {
  const int eighth = blocks / 8;
  const bool gets_more_bits = block < eighth || block >= 7 * eighth || (block - eighth) % 3 == 2;
  return gets_more_bits ? DType::q6_k : DType::q4_k;
}

}  // namespace

// Llama 3.2 1B, whose embedding is also its output weight.
void llama3_1b(Suite& suite) {
  using enum DType;
  constexpr int blocks = 16;
  Description model("llama", {{"attention.head_count", 32}, {"rope.freq_base", 500'000}});
  model.add("token_embd", q6_k, {128'256, 2048});
  model.add("rope_freqs", f32, {32});
  for (int block = 0; block < blocks; ++block) {
    model.add(block, "attn_norm", f32, {2048});
    model.add(block, "attn_q", q4_k, {2048, 2048});
    model.add(block, "attn_k", q4_k, {512, 2048});
    model.add(block, "attn_v", sensitive_dtype(block, blocks), {512, 2048});
    model.add(block, "attn_output", q4_k, {2048, 2048});
    model.add(block, "ffn_norm", f32, {2048});
    model.add(block, "ffn_gate", q4_k, {8192, 2048});
    model.add(block, "ffn_up", q4_k, {8192, 2048});
    model.add(block, "ffn_down", sensitive_dtype(block, blocks), {2048, 8192});
  }
  model.add("output_norm", f32, {2048});
  model.add_layers_to(suite);
}

void qwen3_30b_a3b(Suite& suite) {
  using enum DType;
  constexpr int blocks = 48;
  Description model("qwen3moe", {{"attention.head_count", 32},
                                 {"attention.layer_norm_rms_epsilon", 1e-6},
                                 {"expert_used_count", 8},
                                 {"rope.freq_base", 1'000'000}});
  model.add("token_embd", q4_k, {151'936, 2048});
  for (int block = 0; block < blocks; ++block) {
    model.add(block, "attn_norm", f32, {2048});
    model.add(block, "attn_q", q4_k, {4096, 2048});
    model.add(block, "attn_q_norm", f32, {128});
    model.add(block, "attn_k", q4_k, {512, 2048});
    model.add(block, "attn_k_norm", f32, {128});
    model.add(block, "attn_v", sensitive_dtype(block, blocks), {512, 2048});
    model.add(block, "attn_output", q4_k, {2048, 4096});
    model.add(block, "ffn_norm", f32, {2048});
    model.add(block, "ffn_gate_inp", f32, {128, 2048});
    model.add(block, "ffn_gate_exps", q4_k, {128, 768, 2048});
    model.add(block, "ffn_up_exps", q4_k, {128, 768, 2048});
    model.add(block, "ffn_down_exps", sensitive_dtype(block, blocks), {128, 2048, 768});
  }
  model.add("output_norm", f32, {2048});
  model.add("output", q6_k, {151'936, 2048});
  model.add_layers_to(suite);
}

}  // namespace assay
