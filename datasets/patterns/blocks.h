// The patterns for block formats, which set codes and scales and not values.
#pragma once

#include <assay/fill.h>
#include <assay/tensor.h>

namespace assay {

bool suits_blocks(Fill fill);
void fill_blocks(Tensor& tensor, Fill fill, Random& random);

}  // namespace assay
