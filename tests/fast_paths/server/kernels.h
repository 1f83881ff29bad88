// Faulty fast paths of the kind that libraries for servers and desktops have, and their twins.
#pragma once

#include "tests/score/score.h"

namespace score::server {

void add_kernels(Kernels& kernels);

}  // namespace score::server
