// A model may be split over files named NAME-00001-of-00003.gguf and so on.
#pragma once

#include <string>

#include "datasets/gguf/header.h"

namespace assay::gguf {

// The header of a file, with the tensors of its later parts. Throws InputError.
Header read_all_parts(const std::string& path);

// Whether the name is that of a later part, and the first lies beside it.
bool follows_first_part(const std::string& path);

}  // namespace assay::gguf
