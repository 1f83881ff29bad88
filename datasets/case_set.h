#pragma once

#include <assay/cases.h>

#include <vector>

#include "datasets/case_selection.h"

namespace assay {

// Each case once. Throws InputError for bad input, and if there is no case.
std::vector<TestCase> list_test_cases(const CaseSelection& selection, const Registry& registry,
                                      Fills fills);

}  // namespace assay
