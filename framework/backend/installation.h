// The workers and plugins that come with assay, in lib/assay/ARCHITECTURE/ of its tree.
#pragma once

#include <assay/error.h>

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// An optional part is not here. A run that did not ask for it goes on without.
struct NotInstalled : InputError {
  using InputError::InputError;
};

// A variable that is empty counts as one that is not set.
std::string environment_setting(const char* variable, const std::string& otherwise);

std::string host_architecture();

// The path of a file such as "backends/neon.so", whether or not it is there.
std::string installed_path(std::string_view architecture, std::string_view file);
// The names of the plugins in "backends" or "peers".
std::vector<std::string> installed_plugins(std::string_view architecture, std::string_view folder);

// The program's path, from the tree's bin/, PATH or what scripts/extras has set up, or nothing.
std::string find_program(std::string_view name);

}  // namespace assay
