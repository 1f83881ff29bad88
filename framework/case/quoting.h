#pragma once

#include <string>
#include <string_view>

namespace assay {

// As one word of a case line.
inline std::string quoted_if_needed(std::string_view text) {
  if (text.find_first_of(" \t\r\n\v\f#\"") == std::string_view::npos) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"') quoted += '"';
    const bool breaks_line = letter == '\n' || letter == '\r';
    quoted += breaks_line ? ' ' : letter;
  }
  return quoted + '"';
}

}  // namespace assay
