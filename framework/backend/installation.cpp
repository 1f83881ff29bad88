#include "framework/backend/installation.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <utility>

#include "framework/support/text.h"

namespace assay {
namespace {

std::string& suggested_tree() {
  static std::string tree;
  return tree;
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// The tree holds the file that this code is in: the program, or the library that it links.
std::string find_tree() {
  if (const char* home = std::getenv("ASSAY_HOME"); home != nullptr && *home != '\0') return home;
  const auto is_tree = [](const std::string& folder) {
    return file_exists(fmt::format("{}/lib/assay/{}/assay-worker", folder, host_architecture()));
  };
  const std::string program = absolute_path("/proc/self/exe");
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&find_tree), &library);
  const std::string candidates[] = {
      parent_of(parent_of(program)), suggested_tree(),
      parent_of(parent_of(absolute_path(library.dli_fname != nullptr ? library.dli_fname : ""))),
      parent_of(parent_of(
          parent_of(absolute_path(library.dli_fname != nullptr ? library.dli_fname : ""))))};
  for (const std::string& folder : candidates) {
    if (!folder.empty() && is_tree(folder)) return folder;
  }
  return candidates[0];
}

const std::string& tree() {
  static const std::string found = find_tree();
  return found;
}

}  // namespace

std::string host_architecture() {
  utsname system = {};
  uname(&system);
  return system.machine;
}

void suggest_installation(std::string tree) { suggested_tree() = std::move(tree); }

std::string installed_path(std::string_view architecture, std::string_view file) {
  return fmt::format("{}/lib/assay/{}/{}", tree(), architecture, file);
}

std::vector<std::string> installed_plugins(std::string_view architecture, std::string_view folder) {
  std::vector<std::string> names;
  DIR* const entries = opendir(installed_path(architecture, folder).c_str());
  if (entries == nullptr) return names;
  while (const dirent* entry = readdir(entries)) {
    const std::string_view file = entry->d_name;
    if (file.ends_with(".so")) names.emplace_back(file.substr(0, file.rfind('.')));
  }
  closedir(entries);
  std::sort(names.begin(), names.end());
  return names;
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string absolute_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

std::string find_program(std::string_view name) {
  const char* const path = std::getenv("PATH");
  const std::string folders = fmt::format("{}/bin:{}", tree(), path != nullptr ? path : "/usr/bin");
  for (const std::string_view folder : split(folders, ':')) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return {};
}

}  // namespace assay
