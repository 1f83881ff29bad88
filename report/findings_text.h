#pragma once

#include "report/findings.h"

namespace assay {

// Without `all`, only the largest changes of each kind.
void print_findings(const Comparison& comparison, bool all);

}  // namespace assay
