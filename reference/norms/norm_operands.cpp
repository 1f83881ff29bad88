#include "reference/norms/norm_operands.h"

#include <assay/schema.h>

#include <algorithm>
#include <utility>

#include "framework/support/text.h"
#include "reference/norms/roots.h"
#include "reference/operands.h"

namespace assay {

// Patterns stress x. A gamma or beta that followed them would hide what they do to it.
Input norm_weight(std::string name) {
  return {.name = std::move(name),
          .adjust = [](Tensor& tensor, const Signature&, Fill, Random& random) {
            refill(tensor, -2, 2, random);
          }};
}

Input usual_gamma() {
  Input gamma = norm_weight("gamma");
  gamma.optional = true;
  gamma.is_usual_weight = true;
  return gamma;
}

Input optional_beta() {
  Input beta = norm_weight("beta");
  beta.optional = true;
  return beta;
}

Param first_axis_param() { return integer_param("axis", "-1", "the first normalized axis"); }

Param epsilon_param() { return real_param("epsilon", "1e-5", "added to the variance"); }

std::vector<Fill> norm_fills() {
  using enum Fill;
  return {uniform, offset, tiny, wide, special, trend, outliers, dominant, sparse};
}

ContractWords norm_words(std::vector<RoundingPoint> rounding_points, bool accumulator) {
  return {.functions = {root_functions.begin(), root_functions.end()},
          .rounding_points = std::move(rounding_points),
          .accumulator = accumulator};
}

void resolve_norm(Signature& signature, size_t gamma, int first_axis) {
  const char* const names[] = {"gamma", "beta", "mean", "variance"};
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", float_dtypes);
  for (size_t i = gamma; i < signature.inputs.size(); ++i) {
    const char* const name = names[i - gamma];
    require_dtype(signature.inputs[i], name, {x.dtype, DType::f32});
    require_shape(signature.inputs[i], name, {x.shape.begin() + first_axis, x.shape.end()});
  }
  require_finite(signature.params, "epsilon");
  if (signature.params.real("epsilon") < 0) refuse("epsilon must not be negative");
  signature.outputs.push_back(fitted(x, x.shape));
}

Rows trailing_axes_of(const TensorType& x, const Params& params) {
  const auto axis = static_cast<size_t>(params.integer("axis"));
  const int64_t length = std::max<int64_t>(element_count(std::span(x.shape).subspan(axis)), 1);
  return {{x.size() / length, length}, 1};
}

NormWeights weights_at(std::span<const Tensor> weights, int64_t index) {
  if (weights.empty()) return {};
  const int64_t position = index % weights[0].size();
  return {.gamma = weights[0].real(position),
          .beta = weights.size() > 1 ? weights[1].real(position) : 0};
}

}  // namespace assay
