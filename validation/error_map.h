#pragma once

#include <assay/tensor.h>

#include <functional>
#include <string>

namespace assay {

// Rows of '.' and 'X' for the part of a tensor where its wrong elements begin. `is_wrong` is asked
// about rising flat indices.
std::string error_map(const Shape& shape, int64_t first_wrong,
                      const std::function<bool(int64_t)>& is_wrong);

}  // namespace assay
