#include "framework/backend/installation.h"

#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

fs::path find_own_file() {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&find_own_file), &library);
  return absolute_path(library.dli_fname != nullptr ? library.dli_fname : "");
}

// Found at loading: the linker may know it by a relative path, and a program may change its folder.
const fs::path own_file = find_own_file();

// The library's own tree comes first, since a program that links it may lie anywhere.
std::string find_tree() {
  if (std::string home = environment_setting("ASSAY_HOME", ""); !home.empty()) return home;
  const fs::path above_library = own_file.parent_path().parent_path();
  const fs::path above_multiarch_library = above_library.parent_path();
  const fs::path above_program =
      fs::path(absolute_path("/proc/self/exe")).parent_path().parent_path();
  for (const fs::path& folder : {above_library, above_multiarch_library, above_program}) {
    if (file_exists(folder / "lib/assay" / host_architecture() / "assay-worker")) return folder;
  }
  return above_program;
}

const std::string& tree() {
  static const std::string found = find_tree();
  return found;
}

std::vector<std::string> program_folders() {
  std::vector<std::string> folders = {tree() + "/bin"};
  const std::string path = environment_setting("PATH", "/usr/bin");
  for (const std::string_view folder : split(path, ':')) folders.emplace_back(folder);
  const std::string user_data =
      environment_setting("XDG_DATA_HOME", environment_setting("HOME", "") + "/.local/share");
  folders.push_back(user_data + "/assay/extras/conda/bin");
  // A link to that, which serves whoever else runs this build.
  folders.push_back(tree() + "/extras/conda/bin");
  return folders;
}

}  // namespace

std::string environment_setting(const char* variable, const std::string& otherwise) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string host_architecture() {
  utsname system = {};
  uname(&system);
  return system.machine;
}

std::string installed_path(std::string_view architecture, std::string_view file) {
  return fs::path(tree()) / "lib/assay" / architecture / file;
}

std::vector<std::string> installed_plugins(std::string_view architecture, std::string_view folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::path& file :
       fs::directory_iterator(installed_path(architecture, folder), absent)) {
    if (file.extension() == ".so") names.push_back(file.stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string find_program(std::string_view name) {
  for (const std::string& folder : program_folders()) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return {};
}

}  // namespace assay
