#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// The words of --launcher, split at blanks, minding quotes and backslashes as a shell does. Only ~/
// is expanded: a $, a glob or an && is for the board's shell, and wordexp would take it for its
// own. Throws InputError.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace assay
