// What a model's .cases file needs so that its lines' values can be found.
#pragma once

#include <span>
#include <string>

#include "framework/case/case.h"

namespace assay {

// Copies the values that lie in the model to .npy files beside the .cases file, one tensor at a
// time, and makes the layers name those. Throws InputError.
void save_weights(std::span<Case> layers, const std::string& cases_path);

}  // namespace assay
