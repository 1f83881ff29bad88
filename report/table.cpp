#include "report/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/escape.h"

namespace assay {

void align_right(TableRows& rows, size_t first, size_t last) {
  for (size_t column = last + 1; column-- > first;) {
    size_t width = 0;
    for (size_t row = 1; row < rows.size(); ++row)
      width = std::max(width, rows[row][column].size());
    for (std::vector<std::string>& row : rows) {
      if (width == 0) {
        row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
      } else {
        row[column] = fmt::format("{:>{}}", row[column], std::max(width, rows[0][column].size()));
      }
    }
  }
}

void print_table(const TableRows& rows) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}  ", one_line(row[i]), widths[i]);
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace assay
