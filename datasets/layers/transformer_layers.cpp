#include <fmt/core.h>

#include <algorithm>

#include "datasets/layers/kinds.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

struct Transformer {
  int64_t width;
  int64_t heads;
  int64_t key_heads;
  int64_t head_size;
  int64_t hidden;  // of the feed-forward block
  int64_t vocabulary;
};

Transformer any_transformer(Random& random) {
  const int64_t head_size = any_item({32, 40, 64, 64, 64, 72, 80, 96, 128, 128, 128, 256}, random);
  const int64_t heads = any_item({4, 6, 8, 12, 12, 14, 16, 16, 20, 24, 28, 32, 32, 40}, random);
  const int64_t sharing = any_item({1, 1, 1, 2, 4, 4, 7, 8}, random);
  const int64_t width = heads * head_size;
  // Four widths, or the 8/3 to 7/2 of a gated block.
  const int64_t sixths = any_item({24, 24, 16, 18, 21}, random);
  constexpr int64_t hidden_step = 64;
  return {.width = width,
          .heads = heads,
          .key_heads = heads % sharing == 0 ? heads / sharing : heads,
          .head_size = head_size,
          .hidden = (width * sixths / 6 + hidden_step - 1) / hidden_step * hidden_step,
          .vocabulary = any_item({30522, 32000, 50257, 51866, 128256, 151936, 262144}, random)};
}

// Sequences of one length.
struct Batch {
  int64_t size;
  int64_t length;

  int64_t tokens() const { return size * length; }
};

int64_t any_length(Random& random) {
  if (random.one_in(5)) return random.integer(20, 3000);
  return any_item({77, 128, 197, 256, 384, 512, 512, 577, 1024, 1500, 2048, 2048, 4096}, random);
}

Batch any_prompts(Random& random) {
  constexpr int64_t most_tokens = 16384;
  const int64_t length = any_length(random);
  const int64_t size = any_item({1, 1, 1, 2, 4, 8, 16, 32, 64}, random);
  return {.size = std::min(size, most_tokens / length), .length = length};
}

int64_t any_decoded_tokens(Random& random) {
  return any_item({1, 1, 1, 1, 2, 4, 8, 16, 32, 64}, random);
}

Batch any_batch(Random& random) {
  if (random.one_in(4)) return {.size = any_decoded_tokens(random), .length = 1};
  return any_prompts(random);
}

int64_t any_context(Random& random) {
  if (random.one_in(3)) return random.integer(200, 20000);
  return any_item({512, 1024, 2048, 4096, 8192, 16384, 32768}, random);
}

struct Projection {
  int64_t inputs;
  int64_t outputs;
};

Projection any_projection(const Transformer& model, Random& random) {
  const int64_t keys = model.key_heads * model.head_size;
  return any_item<Projection>({{.inputs = model.width, .outputs = model.width},
                               {.inputs = model.width, .outputs = keys},
                               {.inputs = model.width, .outputs = model.width + 2 * keys},
                               {.inputs = model.width, .outputs = model.hidden},
                               {.inputs = model.hidden, .outputs = model.width}},
                              random);
}

// The shape of the tensor between blocks, and then of a norm's weight.
struct Stream {
  std::string tokens;
  std::string weight;
};

Stream any_stream(Random& random) {
  const int64_t width = any_transformer(random).width;
  return {.tokens = fmt::format("{{t}}:{}x{}", any_batch(random).tokens(), width),
          .weight = fmt::format("{{t}}:{}", width)};
}

std::string any_hidden_tensor(Random& random) {
  const int64_t hidden = any_transformer(random).hidden;
  return fmt::format("{{t}}:{}x{}", any_batch(random).tokens(), hidden);
}

std::string any_logits(Random& random) {
  const int64_t vocabulary = any_transformer(random).vocabulary;
  const int64_t rows = random.one_in(3) ? any_length(random) : any_decoded_tokens(random);
  return fmt::format("{{t}}:{}x{}", rows, vocabulary);
}

LayerPattern projection(Random& random) {
  const auto [inputs, outputs] = any_projection(any_transformer(random), random);
  const int64_t tokens = any_batch(random).tokens();
  LayerPattern line = fmt::format("{{t}}:{0}x{1} {{w}}:{2}x{1}", tokens, inputs, outputs);
  if (random.one_in(2)) line += fmt::format(" {{b}}:{}", outputs);
  return line;
}

LayerPattern output_head(Random& random) {
  const Transformer model = any_transformer(random);
  const int64_t tokens = random.one_in(4) ? any_length(random) : any_decoded_tokens(random);
  return fmt::format("{{t}}:{0}x{1} {{w}}:{2}x{1}", tokens, model.width, model.vocabulary);
}

LayerPattern projection_as_matmul(Random& random) {
  const auto [inputs, outputs] = any_projection(any_transformer(random), random);
  return fmt::format("{{t}}:{0}x{1} {{t}}:{1}x{2}", any_batch(random).tokens(), inputs, outputs);
}

LayerPattern weight_gradient(Random& random) {
  const auto [inputs, outputs] = any_projection(any_transformer(random), random);
  const int64_t tokens = any_prompts(random).tokens();
  return fmt::format("{{t}}:{0}x{1} {{t}}:{0}x{2} transpose_a=true", tokens, outputs, inputs);
}

// One of the two products of attention, where that is not fused.
LayerPattern product_of_heads(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = any_prompts(random);
  const std::string_view form =
      any_item({"{{t}}:{0}x{1}x{2} {{t}}:{0}x{1}x{2} transpose_b=true",
                "{{t}}:{0}x{1}x{2} {{t}}:{0}x{2}x{1}", "{{t}}:{0}x{1}x{1} {{t}}:{0}x{1}x{2}"},
               random);
  return fmt::format(fmt::runtime(form), batch.size * model.heads, batch.length, model.head_size);
}

std::string attention_operands(const Transformer& model, Batch queries, int64_t keys) {
  return fmt::format("{{t}}:{0}x{1}x{2}x{5} {{w}}:{0}x{3}x{4}x{5} {{w}}:{0}x{3}x{4}x{5}",
                     queries.size, model.heads, queries.length, model.key_heads, keys,
                     model.head_size);
}

LayerPattern self_attention(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = any_prompts(random);
  return fmt::format("{} causal={}", attention_operands(model, batch, batch.length),
                     random.one_in(2));
}

LayerPattern cross_attention(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = any_prompts(random);
  return attention_operands(model, batch, any_length(random));
}

LayerPattern attention_of_one_query(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = {.size = any_decoded_tokens(random), .length = 1};
  return attention_operands(model, batch, any_context(random));
}

// The last chunk of a long prompt.
LayerPattern attention_to_a_cache(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch chunk = {.size = 1, .length = any_item({8, 64, 256, 512, 1024}, random)};
  const int64_t cached = any_context(random);
  const int64_t window = any_item({0, 0, 512, 4096}, random);
  return fmt::format("{} causal=true offset={} window={}",
                     attention_operands(model, chunk, cached + chunk.length), cached, window);
}

LayerPattern scores(Random& random) {
  const int64_t heads = any_transformer(random).heads;
  const Batch batch = any_prompts(random);
  return fmt::format("{{t}}:{0}x{1}x{1}", batch.size * heads, batch.length);
}

LayerPattern rotation(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = any_batch(random);
  return fmt::format("{{t}}:{0}x{1}x{2}x{3} s32:{0}x{2}", batch.size, model.heads, batch.length,
                     model.head_size);
}

LayerPattern split_into_heads(Random& random) {
  const Transformer model = any_transformer(random);
  const Batch batch = any_prompts(random);
  return fmt::format("{{t}}:{}x{}x{}x{} perm=0,2,1,3", batch.size, batch.length, model.heads,
                     model.head_size);
}

LayerPattern embedding(Random& random) {
  const Transformer model = any_transformer(random);
  return fmt::format("{{w}}:{}x{} s32:{}", model.vocabulary, model.width,
                     any_batch(random).tokens());
}

LayerPattern gate(Random& random) {
  const std::string tensor = any_hidden_tensor(random);
  return fmt::format("{0} {0} activation={1}", tensor, any_item({"silu", "gelu_tanh"}, random));
}

LayerPattern mean_of_tokens(Random& random) {
  const int64_t width = any_transformer(random).width;
  const Batch batch = any_prompts(random);
  return fmt::format("{{t}}:{}x{}x{} axes={}", batch.size, batch.length, width,
                     random.integer(1, 2));
}

// So many tensors like the stream, and then so many weights.
template <int tensors, int weights>
LayerPattern on_the_stream(Random& random) {
  const Stream stream = any_stream(random);
  LayerPattern line;
  for (int i = 0; i < tensors; ++i) line += stream.tokens + " ";
  for (int i = 0; i < weights; ++i) line += stream.weight + " ";
  return line;
}

LayerPattern along_the_vocabulary(Random& random) { return any_logits(random) + " axis=1"; }

constexpr LayerKind kinds[] = {
    {"fully_connected", 15, projection},
    {"fully_connected", 2, output_head},
    {"matmul", 3, projection_as_matmul},
    {"matmul", 1, weight_gradient},
    {"matmul", 5, product_of_heads},
    {"attention", 5, self_attention},
    {"attention", 1, cross_attention},
    {"attention", 3, attention_of_one_query},
    {"masked_attention", 1, attention_to_a_cache},
    {"softmax", 3, scores},
    {"softmax", 2, along_the_vocabulary},
    {"log_softmax", 1, along_the_vocabulary},
    {"arg_max", 1, along_the_vocabulary},
    {"layer_norm", 4, on_the_stream<1, 2>},
    {"rms_norm", 3, on_the_stream<1, 1>},
    {"add_layer_norm", 1, on_the_stream<2, 2>},
    {"add_rms_norm", 1, on_the_stream<2, 1>},
    {"add", 2, on_the_stream<2, 0>},
    {"add", 1, on_the_stream<1, 1>},
    {"mul", 1, on_the_stream<1, 1>},
    {"gelu", 2, any_hidden_tensor},
    {"silu", 1, any_hidden_tensor},
    {"gated_activation", 2, gate},
    {"rope", 2, rotation},
    {"transpose", 2, split_into_heads},
    {"gather", 1, embedding},
    {"reduce_mean", 2, mean_of_tokens},
};

}  // namespace

std::span<const LayerKind> transformer_layers() { return kinds; }

}  // namespace assay
