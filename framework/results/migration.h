#pragma once

#include "framework/results/results.h"

namespace assay {

bool is_of_release_0_1(const RunContext& context);

// Fills in the conditions that the files of release 0.1 have only in their command line.
void migrate(Results& run);

// Those files have this count only in a failure's message. 0 if it is not known.
int64_t wrong_elements_of(const Result& result);

}  // namespace assay
