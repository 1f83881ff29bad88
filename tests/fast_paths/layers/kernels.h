// Products, convolutions, pooling and attention with a slip in a fast path, and their twins.
#pragma once

#include "tests/score/score.h"

namespace score::layers {

void add_kernels(Kernels& kernels);

}  // namespace score::layers
