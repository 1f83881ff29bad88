// The patterns whose elements do not depend on one another. Any other fills as `uniform` does.
#pragma once

#include "datasets/patterns.h"

namespace assay {

void fill_floats(Tensor& tensor, Fill fill, const PatternContext& context, Random& source);
void fill_integers(Tensor& tensor, Fill fill, const PatternContext& context, Random& random);
void fill_every_value(Tensor& tensor, const PatternContext& context);
void fill_random_bytes(Tensor& tensor, Random& source);

}  // namespace assay
