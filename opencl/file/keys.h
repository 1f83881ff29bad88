// The keys of a header, and which of them an unknown word may have been meant for.
#pragma once

#include <string_view>
#include <vector>

namespace assay::opencl_file {

bool is_key(std::string_view word);
// The nearest first. `word` is in lower case.
std::vector<std::string_view> keys_like(std::string_view word);

}  // namespace assay::opencl_file
