#include "framework/support/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "framework/support/text.h"

namespace assay {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void refuse_write(const std::string& path, int error) {
  refuse("cannot write {}: {}", path, std::strerror(error));
}

// A device or a pipe, such as /dev/stdout, is written in place.
bool is_special(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

// A symbolic link stays, and its target is replaced.
std::string link_target(const std::string& path) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  return error ? path : target.string();
}

std::string temporary_beside(const std::string& target) {
  return fmt::format("{}.{}.tmp", target, gettid());
}

bool write_all(const std::string& path, std::string_view contents) {
  const File file(std::fopen(path.c_str(), "wbe"));
  return file &&
         (contents.empty() ||
          std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size()) &&
         std::fflush(file.get()) == 0 && (is_special(path) || fsync(fileno(file.get())) == 0);
}

}  // namespace

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  std::string contents;
  std::array<char, 1 << 16> block;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get())) refuse("cannot read {}: {}", path, std::strerror(errno));
  return contents;
}

void replace_file(const std::string& path, std::string_view contents) {
  if (is_special(path)) {
    if (!write_all(path, contents)) refuse_write(path, errno);
    return;
  }
  const std::string target = link_target(path);
  const std::string temporary = temporary_beside(target);
  if (write_all(temporary, contents) && std::rename(temporary.c_str(), target.c_str()) == 0) return;
  const int error = errno;
  std::remove(temporary.c_str());
  refuse_write(path, error);
}

void require_writable(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) refuse_write(path, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse_write(path, errno);
  if (is_special(path)) return;
  const std::string temporary = temporary_beside(link_target(path));
  if (!File(std::fopen(temporary.c_str(), "wbe"))) refuse_write(path, errno);
  std::remove(temporary.c_str());
}

}  // namespace assay
