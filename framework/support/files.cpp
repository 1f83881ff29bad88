#include "framework/support/files.h"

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
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void refuse_write(const std::string& path, int error) {
  refuse("cannot write {}: {}", path, std::strerror(error));
}

std::string temporary_beside(const std::string& target) {
  return fmt::format("{}.{}.tmp", target, gettid());
}

bool write_all(const std::string& path, std::string_view contents) {
  const OpenFile file(std::fopen(path.c_str(), "wbe"));
  if (!file) return false;
  const size_t size = contents.size();
  if (size > 0 && std::fwrite(contents.data(), 1, size, file.get()) != size) return false;
  if (std::fflush(file.get()) != 0) return false;
  return is_special(path) || fsync(fileno(file.get())) == 0;
}

}  // namespace

bool is_special(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return std::filesystem::exists(status) && !std::filesystem::is_regular_file(status);
}

std::string link_target(const std::string& path) {
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : target.string();
}

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  return error ? path : resolved.string();
}

std::vector<std::string> absolute_paths(std::span<const std::string> paths) {
  std::vector<std::string> resolved;
  for (const std::string& path : paths) resolved.push_back(absolute_path(path));
  return resolved;
}

std::string read_file(const std::string& path) {
  const OpenFile file(std::fopen(path.c_str(), "rbe"));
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
  if (!OpenFile(std::fopen(temporary.c_str(), "wbe"))) refuse_write(path, errno);
  std::remove(temporary.c_str());
}

}  // namespace assay
