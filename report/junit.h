#pragma once

#include <string>

#include "framework/results/results.h"

namespace assay {

// A suite for each backend. Unsupported results and known failures are skipped, never passed, and
// each gap of an incomplete run is an error.
std::string junit_report(const Results& run);

}  // namespace assay
