// Cases of the sizes that real models have, for finding the shapes on which a kernel is slow.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "framework/case/case.h"
#include "framework/op/catalogue.h"

namespace assay {

inline constexpr DTypeSet usual_layer_dtypes = {DType::f32, DType::f16, DType::bf16};

struct DrawScope {
  std::span<const Op* const> ops;
  DTypeSet dtypes;         // of a case, or of its weights
  bool names_ops = false;  // so those that no usual layer has are wanted too
};

class LayerDraw {
 public:
  // The catalogue must outlive this.
  LayerDraw(const DrawScope& scope, const Catalogue& catalogue, uint64_t seed);

  // The next case, which is the same on every platform. Nothing, if this try has made none.
  std::optional<Case> next();

 private:
  using Source = std::function<std::optional<Case>(Random&)>;

  void add_layers(const Op& op, DType dtype);
  void add_generated(const Op& op, DType dtype);

  const Catalogue& catalogue_;
  std::vector<Source> sources_;  // each as often as it is to be drawn
  Random random_;
};

}  // namespace assay
