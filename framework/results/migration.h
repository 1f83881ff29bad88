#pragma once

#include "framework/results/results.h"

namespace assay {

// Fills in the fields that release 0.1 left to its messages and its command line.
void migrate(Results& run);

}  // namespace assay
