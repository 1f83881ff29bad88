#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>

namespace assay {

// A file that is well formed after each item that is added, so that it outlives a killed process.
// Threads may share it.
class GrowingFile {
 public:
  // Replaces the file with `head` and `tail`. Throws InputError.
  GrowingFile(const std::string& path, const std::string& head, std::string separator,
              std::string tail);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  // An item that there is no room for is left out.
  void append(std::string_view item);

 private:
  bool write_at_end(std::string_view text) const;

  std::string separator_;
  std::string tail_;
  int descriptor_ = -1;
  std::mutex mutex_;
  off_t end_;  // where the tail starts
  bool has_items_ = false;
};

}  // namespace assay
