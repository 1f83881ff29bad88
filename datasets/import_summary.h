#pragma once

#include <string>
#include <vector>

#include "datasets/inputs.h"

namespace assay {

// Lines that say how much of a model became cases, and why the rest did not.
std::vector<std::string> import_summary(const std::string& model_path, const CaseList& list);

}  // namespace assay
