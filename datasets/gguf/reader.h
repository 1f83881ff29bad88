// Cases from GGUF's files.
#pragma once

#include <string>

#include "datasets/inputs.h"

namespace assay::gguf {

// By the name, or by the first bytes of a file that has another.
bool is_model(const std::string& path);

// The distinct layers of a model, each with its count. With `options.weights` they name the file's
// tensors as their values, and these are read only when a case runs. Throws InputError.
void read_model(const std::string& path, const ReadOptions& options, CaseList& into);

}  // namespace assay::gguf
