#include "datasets/layers/drawn_layers.h"

#include <fmt/format.h>

#include <algorithm>

#include "datasets/generation/generator.h"
#include "datasets/layers/kinds.h"
#include "framework/case/case_line.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

// Larger layers are no other kind of work, and would be most of a run's time.
constexpr uint64_t most_bytes = uint64_t{512} << 20;
constexpr double most_flops = 2e11;

// How a model stores its tensors.
struct Precision {
  std::string activations;
  std::string weights;
  std::string bias;
};

// Nothing for a dtype that models are not stored in.
std::optional<Precision> precision_of(DType dtype) {
  const std::string name(name_of(dtype));
  if (usual_layer_dtypes.contains(dtype)) return Precision{name, name, name};
  if (is_block(dtype)) return Precision{.activations = "f32", .weights = name, .bias = "f32"};
  if (dtype == DType::qasymm8) return Precision{name + "@0.02,117", name + "@0.004,139", "s32"};
  if (dtype == DType::qasymm8_signed) return Precision{name + "@0.02,-9", name + "@0.004,0", "s32"};
  return std::nullopt;
}

// Nothing if the op does not take these dtypes, or at these sizes.
std::optional<Case> layer_of(const LayerKind& kind, DType dtype, const Catalogue& catalogue,
                             Random& random) {
  const Precision precision = precision_of(dtype).value();
  const std::string operands =
      fmt::format(fmt::runtime(kind.draw(random)), fmt::arg("t", precision.activations),
                  fmt::arg("w", precision.weights), fmt::arg("b", precision.bias));
  try {
    std::optional<Case> layer = parse_case(fmt::format("{} {}", kind.op, operands),
                                           {.catalogue = catalogue, .max_memory = most_bytes});
    const auto has_the_dtype = [&](const TensorType& type) { return type.dtype == dtype; };
    const bool suits = layer && std::ranges::any_of(layer->signature.inputs, has_the_dtype) &&
                       case_cost(*layer).flops <= most_flops;
    return suits ? layer : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<const LayerKind*> kinds_of(const Op& op) {
  std::vector<const LayerKind*> found;
  for (const std::span<const LayerKind> kinds : {transformer_layers(), vision_layers()}) {
    for (const LayerKind& kind : kinds) {
      if (kind.op == op.name) found.push_back(&kind);
    }
  }
  return found;
}

std::optional<Case> generated_layer(const Generator& generator, Random& random) {
  std::optional<DrawnCase> drawn =
      generator.draw(recipe_for_layers(random), random, /*domain=*/nullptr);
  if (!drawn) return std::nullopt;
  drawn->test_case.generated = false;  // it was asked for, so declining it has a result
  return std::move(drawn->test_case);
}

}  // namespace

LayerDraw::LayerDraw(const DrawScope& scope, const Catalogue& catalogue, uint64_t seed)
    : catalogue_(catalogue), random_(Random(seed).bits()) {
  for (const Op* op : scope.ops) {
    const bool is_usual = !kinds_of(*op).empty();
    for (const DType dtype : scope.dtypes) {
      const bool has_a_model = precision_of(dtype).has_value();
      if (is_usual && has_a_model) {
        add_layers(*op, dtype);
      } else if (scope.names_ops || !has_a_model) {
        add_generated(*op, dtype);
      }
    }
  }
}

std::optional<Case> LayerDraw::next() {
  if (sources_.empty()) return std::nullopt;
  return any_item(sources_, random_)(random_);
}

void LayerDraw::add_layers(const Op& op, DType dtype) {
  for (const LayerKind* kind : kinds_of(op)) {
    const Source source = [kind, dtype, &catalogue = catalogue_](Random& random) {
      return layer_of(*kind, dtype, catalogue, random);
    };
    sources_.insert(sources_.end(), kind->frequency, source);
  }
}

void LayerDraw::add_generated(const Op& op, DType dtype) {
  if (!op.dtypes.contains(dtype)) return;
  for (const Generator& generator : generators_of(op, dtype, catalogue_, {dtype})) {
    sources_.emplace_back(std::bind_front(generated_layer, generator));
  }
}

}  // namespace assay
