// The patterns whose values depend on their place. Each has many variants, which `random` picks.
// The tensor is not empty, and no bool.
#pragma once

#include "datasets/patterns.h"

namespace assay {

void fill_trend(Tensor& tensor, const PatternContext& context, Random& random);
void fill_outliers(Tensor& tensor, const PatternContext& context, Random& random);
void fill_dominant(Tensor& tensor, const PatternContext& context, Random& random);
void fill_sparse(Tensor& tensor, const PatternContext& context, Random& random);

}  // namespace assay
