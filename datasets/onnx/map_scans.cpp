// Running sums, and the layers that carry a state.
#include "datasets/onnx/scan_mappings.h"

namespace assay::onnx {
namespace {

// Stands for an optional input before one that is given.
Operand left_out(const Operand& like) {
  const TensorType type{like.type.dtype, {0}};
  return {type, std::make_shared<Tensor>(type)};
}

// Appends the optional inputs, as far as the last that is given.
void append(Layer& layer, std::vector<std::optional<Operand>> optional) {
  while (!optional.empty() && !optional.back()) optional.pop_back();
  for (const std::optional<Operand>& input : optional) {
    layer.inputs.push_back(input.value_or(left_out(layer.inputs[0])));
  }
}

std::optional<Operand> optional_operand(const Step& step, size_t input) {
  return step.has_input(input) ? std::optional(operand(step, input)) : std::nullopt;
}

Layers cumsum(Step& step) {
  const Integers axis = step.input_integers(1);
  if (axis.size() != 1) decline("its axis must be a single value");
  const bool exclusive = step.integer("exclusive", 0) != 0;
  const bool reverse = step.integer("reverse", 0) != 0;
  return {{"cumsum",
           {operand(step, 0)},
           fmt::format("axis={} exclusive={} reverse={}", axis[0], exclusive, reverse)}};
}

Layers causal_conv(Step& step) {
  const Integers tokens_and_channels_swapped{0, 2, 1};
  const Operand w = operand(step, 1).as(Operand::Role::weight);
  if (w.type.rank() != 3) decline("its weight must have rank 3");
  const std::string activation = step.word("activation", "none");
  Layer layer{"causal_conv1d",
              {operand(step, 0).permuted(tokens_and_channels_swapped),
               w.reshaped({w.type.shape[0], w.type.shape[2]})},
              "activation=" + (activation == "swish" ? "silu" : activation),
              {{.output = 0, .order = tokens_and_channels_swapped},
               {.output = 1, .order = tokens_and_channels_swapped}}};
  std::optional<Operand> state = optional_operand(step, 3);
  if (state) state = state->permuted(tokens_and_channels_swapped);
  append(layer, {optional_operand(step, 2), state});
  return {layer};
}

// [batch, tokens, heads * size] as [batch, tokens, heads, size].
Operand in_heads(const Operand& x, int64_t heads) {
  const Shape& shape = x.type.shape;
  if (x.type.rank() != 3 || heads < 1) decline("its inputs do not split into heads");
  return x.reshaped({shape[0], shape[1], heads, shape[2] / heads});
}

Layers linear_attention(Step& step) {
  step.ignore({"chunk_size"});
  const std::string rule = step.word("update_rule", "gated_delta");
  const bool decays = rule == "gated" || rule == "gated_delta";
  const bool corrects = rule == "delta" || rule == "gated_delta";
  if (!decays && !corrects && rule != "linear") decline("update_rule={} is not known", rule);
  const int64_t heads = step.integer("kv_num_heads");
  Layer layer{"gated_delta",
              {in_heads(operand(step, 0), step.integer("q_num_heads")),
               in_heads(operand(step, 1), heads), in_heads(operand(step, 2), heads)},
              corrects ? "rule=delta" : "rule=additive"};
  if (const double scale = step.real("scale", 0); scale != 0) {
    layer.params += " scale=" + real_text(scale);
  }

  const Shape gates{step.shape(0)[0], step.shape(0)[1], heads};
  std::optional<Operand> decay;
  if (decays) decay = step.shape(4) == gates ? operand(step, 4) : in_heads(operand(step, 4), heads);
  std::optional<Operand> beta;
  if (corrects) beta = operand(step, 5).broadcast(gates);
  append(layer, {decay, beta, optional_operand(step, 3)});

  const auto joined_heads = [](const Shape& y) { return Shape{y[0], y[1], y[2] * y[3]}; };
  layer.results = {{.output = 0, .reshape = joined_heads},
                   {.output = 1, .element = step.input(step.has_input(3) ? 3 : 0).element}};
  return {layer};
}

}  // namespace

void add_scan_mappings(Mappings& mappings) {
  mappings["CumSum"] = cumsum;
  mappings["CausalConvWithState"] = causal_conv;
  mappings["LinearAttention"] = linear_attention;
}

}  // namespace assay::onnx
