#include "framework/backend/launcher.h"

#include <wordexp.h>

#include <algorithm>

#include "framework/support/text.h"

namespace assay {
namespace {

struct Expansion {
  int error = 0;
  std::vector<std::string> words = {};
};

Expansion expand(const std::string& line) {
  wordexp_t result = {};
  Expansion expansion{.error = wordexp(line.c_str(), &result, WRDE_NOCMD | WRDE_UNDEF)};
  if (expansion.error != 0) return expansion;
  expansion.words.assign(result.we_wordv, result.we_wordv + result.we_wordc);
  wordfree(&result);
  return expansion;
}

// A variable could be meant for this machine or for the board, so neither is assumed. wordexp has
// no flag against variables, but a backquote in place of each $ spoils a good line unless all are
// quoted.
bool has_unquoted_dollar(std::string line) {
  std::ranges::replace(line, '$', '`');
  return expand(line).error != 0;
}

}  // namespace

std::vector<std::string> shell_words(std::string_view line) {
  const std::string command(line.substr(0, line.find_last_not_of("\r\n") + 1));
  Expansion expansion = expand(command);
  if (expansion.error == 0 && has_unquoted_dollar(command)) expansion.error = WRDE_BADVAL;
  switch (expansion.error) {
    case 0:
      return expansion.words;
    case WRDE_BADCHAR:
      refuse("--launcher is not run by a shell; quote each of |&;<>(){{}} or line break in: {}",
             excerpt(line));
    case WRDE_CMDSUB:
    case WRDE_BADVAL:
      refuse("--launcher expands no $ or `; put a backslash before each to pass it on: {}",
             excerpt(line));
    default:
      refuse("--launcher has a quote that is not closed: {}", excerpt(line));
  }
}

}  // namespace assay
