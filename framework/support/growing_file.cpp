#include "framework/support/growing_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {

GrowingFile::GrowingFile(const std::string& path, const std::string& head, std::string separator,
                         std::string tail)
    : separator_(std::move(separator)), tail_(std::move(tail)), end_(std::ssize(head)) {
  replace_file(path, head + tail_);
  descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor_ < 0) refuse("cannot write {}: {}", path, std::strerror(errno));
}

GrowingFile::~GrowingFile() { close(descriptor_); }

bool GrowingFile::write_at_end(std::string_view text) const {
  return pwrite(descriptor_, text.data(), text.size(), end_) == std::ssize(text);
}

void GrowingFile::append(std::string_view item) {
  const std::lock_guard lock(mutex_);
  std::string text = has_items_ ? separator_ : "";
  text.append(item).append(tail_);
  if (write_at_end(text)) {
    end_ += std::ssize(text) - std::ssize(tail_);
    has_items_ = true;
  } else if (ftruncate(descriptor_, end_ + std::ssize(tail_)) == 0) {
    write_at_end(tail_);
  }
}

}  // namespace assay
