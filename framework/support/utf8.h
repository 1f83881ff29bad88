#pragma once

#include <string>
#include <string_view>

namespace assay {

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

// The text, with U+FFFD for each byte that is no part of a well-formed UTF-8 sequence.
std::string valid_utf8(std::string text);
// Valid UTF-8, with U+FFFD for each control character but the tab and the line feed.
std::string printable(std::string_view text);

}  // namespace assay
