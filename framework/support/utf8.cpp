#include "framework/support/utf8.h"

namespace assay {
namespace {

// The length of the well-formed sequence that starts the text (Unicode's table 3-7), or 0.
size_t sequence_length(std::string_view text) {
  const auto within = [&](size_t at, int low, int high) {
    if (at >= text.size()) return false;
    const int byte = static_cast<unsigned char>(text[at]);
    return low <= byte && byte <= high;
  };
  const int lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (!within(1, low, high)) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t at = 2; at < length; ++at) {
    if (!within(at, 0x80, 0xBF)) return 0;
  }
  return length;
}

}  // namespace

std::string valid_utf8(std::string text) {
  std::string repaired;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t length = sequence_length(std::string_view(text).substr(at));
    if (length > 0) {
      at += length;
      continue;
    }
    repaired.append(text, copied, at - copied).append(replacement_character);
    copied = ++at;
  }
  if (copied == 0) return text;
  repaired.append(text, copied);
  return repaired;
}

}  // namespace assay
