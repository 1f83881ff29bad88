// Faulty fast paths, each with a correct twin, in ops other than products and windows.
#pragma once

#include "tests/score/score.h"

namespace score::tensors {

void add_kernels(Kernels& kernels);

}  // namespace score::tensors
