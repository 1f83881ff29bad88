// The inputs, parameters and contract words that the norms share.
#pragma once

#include <assay/op.h>

#include <span>
#include <string>
#include <vector>

#include "framework/op/indexing.h"

namespace assay {

Input norm_weight(std::string name);
// A case without it goes only to a kernel with ASSAY_WITHOUT_WEIGHT.
Input usual_gamma();
Input optional_beta();

Param first_axis_param();
Param epsilon_param();
std::vector<Fill> norm_fills();
ContractWords norm_words(std::vector<RoundingPoint> rounding_points, bool accumulator);

// Every input from `gamma` on has the shape of x's axes from `first_axis` on. Appends y.
void resolve_norm(Signature& signature, size_t gamma, int first_axis);

// x's axes from the parameter `axis` on, taken as one.
Rows trailing_axes_of(const TensorType& x, const Params& params);

struct NormWeights {
  double gamma = 1;
  double beta = 0;
};
// For this element of x, from those of gamma and beta that there are. They repeat along x.
NormWeights weights_at(std::span<const Tensor> weights, int64_t index);

}  // namespace assay
