#pragma once

#include <string>
#include <vector>

namespace assay {

// Left-aligned columns, the first row being the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace assay
