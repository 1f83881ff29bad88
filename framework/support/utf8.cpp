#include "framework/support/utf8.h"

#include <utf8/core.h>

namespace assay {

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

}  // namespace assay
