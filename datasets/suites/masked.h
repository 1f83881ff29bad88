// The softmax family's cases with masks and caches.
#pragma once

#include "datasets/suite.h"

namespace assay {

void add_masked_smoke(Suite& suite);
void add_masked_precommit(Suite& suite);
void add_masked_nightly(Suite& suite);

}  // namespace assay
