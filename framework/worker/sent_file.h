#pragma once

#include <string>

#include "framework/protocol/messages.h"

namespace assay::worker {

// A library that assay has sent, at a path that dlopen can use for as long as this lives. It stays
// in memory if the system allows that, so that a board needs no writable folder.
class SentFile {
 public:
  // Throws Stop.
  explicit SentFile(const protocol::File& file);
  SentFile(const SentFile&) = delete;
  SentFile& operator=(const SentFile&) = delete;
  ~SentFile();

  const std::string& path() const { return path_; }

 private:
  bool keep_in_memory(std::string_view contents);
  bool keep_in_folder(const std::string& folder, std::string_view contents);

  std::string path_;
  bool is_in_folder_ = false;
};

}  // namespace assay::worker
