#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// The words of --launcher, as a shell would split them and expand ~ and globs. Throws InputError
// for what only a real shell could run, and for variables. Not for several threads at once.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace assay
