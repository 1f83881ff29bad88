#include "framework/backend/worker_folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include "framework/backend/elf.h"
#include "framework/backend/emulator.h"
#include "framework/backend/installation.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using Libraries = std::map<std::string, std::string>;  // their paths, by name

// A board's own copy of any part of glibc would not work with the rest, so all parts come along.
constexpr const char* c_libraries[] = {"libc.so.6", "libm.so.6"};
constexpr const char* other_c_libraries[] = {"libpthread.so.0", "libdl.so.2",   "librt.so.1",
                                             "libutil.so.1",    "libmvec.so.1", "libresolv.so.2"};
constexpr const char* compiler_libraries[] = {"libstdc++.so.6", "libgcc_s.so.1"};
constexpr const char* other_compiler_libraries[] = {"libgomp.so.1", "libatomic.so.1"};

// A link in a root may be absolute, and then means a file of that root.
fs::path followed_within(const fs::path& root, fs::path path) {
  constexpr int most_links = 8;
  std::error_code no_link;
  for (int links = 0; links < most_links; ++links) {
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = target.is_absolute() ? root / target.relative_path() : path.parent_path() / target;
  }
  return path;
}

std::optional<std::string> find_library(const fs::path& root, const std::string& architecture,
                                        const std::string& name) {
  const std::string multiarch = fmt::format("lib/{}-linux-gnu", architecture);
  for (const std::string folder : {multiarch.c_str(), "lib64", "lib", ""}) {
    for (const char* prefix : {"", "usr"}) {
      const fs::path path = followed_within(root, root / prefix / folder / name);
      if (file_exists(path) && library_architecture(path) == architecture) return path;
    }
  }
  return std::nullopt;
}

std::string usual_root(const std::string& architecture) {
  return architecture == host_architecture() ? "/" : arm_sysroot();
}

Libraries find_libraries(const std::string& architecture, const std::string& root) {
  Libraries libraries;
  const auto add = [&](const std::string& name, const std::string& from) {
    const std::optional<std::string> path = find_library(from, architecture, name);
    if (path) libraries[name] = *path;
    return path.has_value();
  };
  const auto require = [&](const std::string& name, const std::string& from) {
    if (!add(name, from)) refuse("{} holds no {} for {}", from, name, architecture);
  };
  require(loader_name(architecture), root);
  for (const char* name : c_libraries) require(name, root);
  for (const char* name : other_c_libraries) add(name, root);
  for (const char* name : compiler_libraries) {
    if (!add(name, root)) require(name, usual_root(architecture));
  }
  for (const char* name : other_compiler_libraries) add(name, root);
  return libraries;
}

void require_versions(const std::string& worker, const Libraries& libraries,
                      const std::string& root) {
  const std::string& cxx_library = libraries.at("libstdc++.so.6");
  const int offered =
      std::max(glibc_release(libraries.at("libc.so.6")), glibc_release(libraries.at("libm.so.6")));
  for (const std::string& user : {worker, cxx_library}) {
    const int needed = glibc_release(user);
    if (needed > offered)
      refuse("{} is too old for {}, which needs glibc 2.{}", root, user, needed);
  }
  // A version's name stands both in the file that needs it and in the one that has it.
  const std::string worker_bytes = read_file(worker);
  const std::string library_bytes = read_file(cxx_library);
  for (const std::string_view word : split(worker_bytes, '\0')) {
    if (word.starts_with("GLIBCXX_3.") && library_bytes.find(word) == std::string::npos) {
      refuse("{} is too old for {}, which needs {}", root, worker, word);
    }
  }
}

std::string required_path(const std::string& architecture, const std::string& file) {
  std::string path = installed_path(architecture, file);
  if (!file_exists(path)) {
    refuse(
        "there is no {}; build assay with a compiler for {} that can link statically, such as "
        "the package g++-aarch64-linux-gnu",
        path, architecture);
  }
  return path;
}

// Libraries that an earlier root had, and this one lacks, must not stay.
void prepare(const fs::path& folder) {
  std::error_code error;
  const bool is_earlier_one = file_exists(folder / "lib/assay-worker");
  if (file_exists(folder) && !is_earlier_one && !fs::is_empty(folder, error)) {
    refuse("{} is neither empty nor a worker's folder", folder.string());
  }
  fs::create_directories(folder / "lib", error);
  if (error) refuse("cannot make {}: {}", folder.string(), error.message());
  for (const char* name : other_c_libraries) fs::remove(folder / "lib" / name, error);
  for (const char* name : other_compiler_libraries) fs::remove(folder / "lib" / name, error);
}

void copy_program(const std::string& origin, const fs::path& path) {
  replace_file(path, read_file(origin));
  constexpr fs::perms executable =
      fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
  fs::permissions(path, executable, fs::perm_options::add);
}

}  // namespace

void make_worker_folder(const std::string& folder, const std::string& architecture,
                        const std::string& root) {
  const std::string worker = required_path(architecture, "assay-worker");
  const std::string starter = required_path(architecture, "worker-starter");
  const std::string chosen_root = root.empty() ? usual_root(architecture) : root;
  const Libraries libraries = find_libraries(architecture, chosen_root);
  require_versions(worker, libraries, chosen_root);

  prepare(folder);
  const fs::path lib = fs::path(folder) / "lib";
  copy_program(worker, lib / "assay-worker");
  for (const auto& [name, path] : libraries) copy_program(path, lib / name);
  copy_program(starter, fs::path(folder) / "assay-worker");
}

}  // namespace assay
