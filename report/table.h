#pragma once

#include <string>
#include <vector>

namespace assay {

// The first row is the heading.
using TableRows = std::vector<std::vector<std::string>>;

// Aligns the columns from `first` to `last` on the right, and drops those of them that no row
// fills.
void align_right(TableRows& rows, size_t first, size_t last);
// In left-aligned columns.
void print_table(const TableRows& rows);

}  // namespace assay
