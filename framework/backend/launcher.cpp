#include "framework/backend/launcher.h"

#include <cctype>
#include <cstdlib>
#include <utility>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr char unquoted = '\0';

bool starts_with_escape(std::string_view text, char quote) {
  if (text.size() < 2 || text[0] != '\\' || quote == '\'') return false;
  constexpr std::string_view special_in_double_quotes = "\"\\$`";
  return quote == unquoted || special_in_double_quotes.find(text[1]) != std::string_view::npos;
}

}  // namespace

std::vector<std::string> shell_words(std::string_view line) {
  const char* const home = std::getenv("HOME");
  std::vector<std::string> words;
  bool in_word = false;
  char quote = unquoted;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == unquoted && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    const bool starts_word = !std::exchange(in_word, true);
    if (starts_word) words.emplace_back();
    if (starts_word && home != nullptr && line.substr(at).starts_with("~/")) {
      words.back() = home;
    } else if (starts_with_escape(line.substr(at), quote)) {
      words.back().push_back(line[++at]);
    } else if (quote == unquoted && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = unquoted;
    } else {
      words.back().push_back(letter);
    }
  }
  if (quote != unquoted) refuse("--launcher has a quote that is not closed: {}", excerpt(line));
  return words;
}

}  // namespace assay
