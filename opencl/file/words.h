// Cutting up the text of a header or a compiler's log.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay::opencl_file {

std::string_view trimmed(std::string_view text, std::string_view junk = " \t\r");
std::string lowered(std::string_view text);
// Splits at the separators that are outside parentheses.
std::vector<std::string> items(std::string_view text, std::string_view separators = ",");
// Each run of letters, digits and underscores.
std::vector<std::string> identifiers_in(std::string_view text);
bool is_identifier(std::string_view text);

}  // namespace assay::opencl_file
