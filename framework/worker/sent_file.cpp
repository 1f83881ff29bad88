#include "framework/worker/sent_file.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <vector>

#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

bool write_all(int descriptor, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (written <= 0) return false;
    rest.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

// A mount's noexec or a rule of SELinux may forbid it.
bool may_hold_code(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return page != MAP_FAILED && munmap(page, 1) == 0;
}

std::vector<std::string> folders_to_try() {
  std::vector<std::string> folders;
  if (const char* chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen != '\0') {
    folders.emplace_back(chosen);
  }
  folders.emplace_back("/tmp");
  // Code can run from there, since the worker does.
  const std::filesystem::path program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  folders.emplace_back(program.has_parent_path() ? program.parent_path() : ".");
  return folders;
}

}  // namespace

SentFile::SentFile(const protocol::File& file) {
  if (keep_in_memory(file.contents)) return;
  std::string causes = std::string("\n  /proc/self/fd: ") + std::strerror(errno);
  for (const std::string& folder : folders_to_try()) {
    if (keep_in_folder(folder, file.contents)) return;
    causes += "\n  " + folder + ": " + std::strerror(errno);
  }
  fail("the worker has no place for " + file.path +
       "; set its TMPDIR to a writable folder that may hold programs" + causes);
}

SentFile::~SentFile() {
  if (is_in_folder_) unlink(path_.c_str());
}

// The descriptor stays open, or the next library would get its path, and dlopen take it for this.
bool SentFile::keep_in_memory(std::string_view contents) {
  const int descriptor = memfd_create("assay-plugin", MFD_CLOEXEC);
  if (descriptor < 0) return false;
  path_ = "/proc/self/fd/" + std::to_string(descriptor);
  const bool is_kept = write_all(descriptor, contents) && may_hold_code(path_);
  if (!is_kept) close(descriptor);
  return is_kept;
}

bool SentFile::keep_in_folder(const std::string& folder, std::string_view contents) {
  path_ = folder + "/assay-plugin-XXXXXX";
  const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
  if (descriptor < 0) return false;
  is_in_folder_ = write_all(descriptor, contents) && may_hold_code(path_);
  close(descriptor);
  if (!is_in_folder_) unlink(path_.c_str());
  return is_in_folder_;
}

}  // namespace assay::worker
