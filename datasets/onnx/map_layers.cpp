#include "datasets/onnx/map_layers.h"

#include <cmath>
#include <span>
#include <utility>

namespace assay::onnx {
namespace {

using Mapping = Mappings::mapped_type;

// For a node whose operands are read, and whose result is typed, as those of `like`.
Mapping with_op(Mapping like, std::string op) {
  return [like = std::move(like), op = std::move(op)](Step& step) {
    Layers layers = like(step);
    layers[0].op = op;
    return layers;
  };
}

Layers comparison(std::string op, const Operand& a, const Operand& b) {
  return {{std::move(op), {a, b}, "", {{.element = Element::boolean}}}};
}

Layers is_nan(Step& step) { return comparison("not_equal", operand(step, 0), operand(step, 0)); }

Layers is_infinite(Step& step) {
  const bool positive = step.integer("detect_positive", 1) != 0;
  const bool negative = step.integer("detect_negative", 1) != 0;
  if (positive == negative) decline("only a test for one of the two infinities has a counterpart");
  const Operand x = operand(step, 0);
  if (!float_dtypes.contains(x.type.dtype)) decline("its input's dtype has no comparison");
  const auto infinity = std::make_shared<Tensor>(TensorType{x.type.dtype});
  infinity->set_real(0, positive ? HUGE_VAL : -HUGE_VAL);
  return comparison("equal", x, {.type = infinity->type(), .elements = infinity, .literal = true});
}

// Before opset 21, the scale and the bias had one entry for each group.
Layers group_norm(Step& step, const Mapping& instance_norm) {
  step.require_default("stash_type", 1);
  const int64_t groups = step.integer("num_groups");
  if (groups < 1) decline("num_groups={} is not positive", groups);
  Layers layers = with_op(instance_norm, "group_norm")(step);
  Layer& layer = layers[0];
  layer.params += fmt::format(" groups={}", groups);
  if (step.opset >= 21) return layers;
  const int64_t channels = step.shape(0)[1];
  for (Operand& weight : std::span(layer.inputs).subspan(1)) {
    weight =
        weight.reshaped({groups, 1}).broadcast({groups, channels / groups}).reshaped({channels});
  }
  return layers;
}

// x[B, T, H * D] is x[B * T, H, 1, D] as it lies, so every token becomes a batch.
void make_tokens_batches(Layer& layer, int64_t heads) {
  Operand& x = layer.inputs[0];
  const Shape shape = x.type.shape;
  if (heads < 1 || shape[2] % heads != 0) decline("num_heads={} does not divide its input", heads);
  const int64_t tokens = shape[0] * shape[1];
  x = x.reshaped({tokens, heads, 1, shape[2] / heads});
  layer.results[0].reshape = reshape_to(shape);
  if (layer.inputs.size() > 3) {
    layer.inputs[3] = layer.inputs[3].broadcast({shape[0], shape[1]}).reshaped({tokens, 1});
    return;
  }
  for (Operand& table : std::span(layer.inputs).subspan(1)) {
    if (table.type.rank() != 3) decline("without position_ids, its caches must have rank 3");
    const int64_t pairs = table.type.shape[2];
    table = table.broadcast({shape[0], shape[1], pairs}).reshaped({tokens, 1, pairs});
  }
}

Layers rotary_embedding(Step& step) {
  Layer layer{"rope_table",
              {operand(step, 0), operand(step, 1), operand(step, 2)},
              step.integer("interleaved", 0) != 0 ? "pairing=adjacent" : "pairing=halves"};
  if (step.has_input(3)) layer.inputs.push_back(operand(step, 3));
  const int64_t heads = step.integer("num_heads", 0);
  if (step.rank(0) == 3) make_tokens_batches(layer, heads);

  const Shape& x = layer.inputs[0].type.shape;
  if (x.size() != 4 || step.rank(1) == 0) decline("an input has the wrong rank");
  const int64_t given_dims = step.integer("rotary_embedding_dim", 0);
  const int64_t dims = given_dims == 0 ? x[3] : given_dims;
  if (dims % 2 != 0 || dims / 2 != step.shape(1).back()) {
    decline("it turns {} elements, but its caches have {} pairs", dims, step.shape(1).back());
  }
  return {layer};
}

Layers swiglu(Step& step) {
  return {{"gated_activation",
           {operand(step, 0), operand(step, 1)},
           "alpha=" + real_text(step.real("alpha", 1))}};
}

}  // namespace

void add_layer_mappings(Mappings& mappings) {
  const Mapping equal = mappings.at("Equal");
  mappings["GreaterOrEqual"] = with_op(equal, "greater_equal");
  mappings["LessOrEqual"] = with_op(equal, "less_equal");
  mappings["And"] = with_op(equal, "logical_and");
  mappings["Or"] = with_op(equal, "logical_or");
  mappings["Xor"] = with_op(equal, "logical_xor");
  mappings["Not"] = with_op(mappings.at("Neg"), "logical_not");
  mappings["IsNaN"] = is_nan;
  mappings["IsInf"] = is_infinite;
  mappings["GroupNormalization"] = [like = mappings.at("InstanceNormalization")](Step& step) {
    return group_norm(step, like);
  };
  mappings["RotaryEmbedding"] = rotary_embedding;
  mappings["SwiGLU"] = swiglu;
}

}  // namespace assay::onnx
