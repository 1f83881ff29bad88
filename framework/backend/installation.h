// The workers and plugins that come with assay, in lib/assay/ARCHITECTURE/ of its tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

std::string host_architecture();

// The path of a file such as "backends/neon.so", whether or not it is there.
std::string installed_path(std::string_view architecture, std::string_view file);
// The names of the plugins in "backends" or "peers".
std::vector<std::string> installed_plugins(std::string_view architecture, std::string_view folder);

// The program's path, from the tree's bin/ or PATH, or nothing.
std::string find_program(std::string_view name);

}  // namespace assay
