// Any bytes as harmless text in each format.
#pragma once

#include <string>
#include <string_view>

#include "framework/support/utf8.h"

namespace assay {

// Printable, on one line, for a terminal or a table.
std::string one_line(std::string_view text);

// For the content of an XML or HTML element, or an attribute in double quotes.
std::string xml_text(std::string_view text);
// With its quotes. It is safe inside an HTML script element too.
std::string json_string(std::string_view text);
// A cell that no spreadsheet takes for a formula.
std::string csv_cell(std::string_view text);
// One line of prose, fit for a table's cell.
std::string markdown_text(std::string_view text);
// One line as a code span, fit for a table's cell.
std::string markdown_code(std::string_view text);
// A fenced block.
std::string markdown_block(std::string_view text);

}  // namespace assay
