#include "framework/support/utf8.h"

#include <utf8/core.h>

namespace assay {
namespace {

// The bytes of the control character or noncharacter that starts the text, or 0.
size_t control_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x20) return lead == '\t' || lead == '\n' ? 0 : 1;
  if (lead == 0x7F) return 1;
  if (lead == 0xC2) return static_cast<unsigned char>(text[1]) < 0xA0 ? 2 : 0;
  return lead == 0xEF && (text.starts_with("\uFFFE") || text.starts_with("\uFFFF")) ? 3 : 0;
}

}  // namespace

// utf8::replace_invalid would give one mark for a whole run of bad bytes.
std::string valid_utf8(std::string text) {
  if (utf8::is_valid(text.begin(), text.end())) return text;
  std::string repaired;
  for (auto next = text.begin(); next != text.end();) {
    const auto invalid = utf8::find_invalid(next, text.end());
    repaired.append(next, invalid);
    if (invalid == text.end()) break;
    repaired.append(replacement_character);
    next = invalid + 1;
  }
  return repaired;
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(std::string(text));
  std::string out;
  out.reserve(valid.size());
  for (std::string_view rest = valid; !rest.empty();) {
    const size_t length = control_length(rest);
    if (length == 0) {
      out += rest.front();
    } else if (!rest.starts_with("\r\n")) {
      out += replacement_character;
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

}  // namespace assay
