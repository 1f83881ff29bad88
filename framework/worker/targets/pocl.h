#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace assay::worker {

// PoCL offers no device, and does not say why, if it cannot make its cache. Gives "" otherwise.
inline std::string pocl_cache_fault(std::string_view platform) {
  if (platform != "Portable Computing Language") return {};
  for (const auto& [variable, below] :
       {std::pair{"POCL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/pocl"}, {"HOME", "/.cache/pocl"}}) {
    const char* const value = std::getenv(variable);
    if (value == nullptr || *value == '\0') continue;
    const std::string folder = std::string(value) + below;
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (!error) return {};
    return ": it cannot make its cache in " + folder + " (" + error.message() + "); set " +
           variable + " to a folder that can be written";
  }
  return {};
}

}  // namespace assay::worker
