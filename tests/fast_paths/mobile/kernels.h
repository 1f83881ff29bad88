// Faulty fast paths of the kinds that inference runtimes for phones and boards have, each with a
// correct twin. proofs.txt has a case that tells each pair apart.
#pragma once

#include "tests/score/score.h"

namespace score::mobile {

void add_kernels(Kernels& kernels);

}  // namespace score::mobile
