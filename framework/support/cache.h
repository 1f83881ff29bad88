#pragma once

#include <map>
#include <string>
#include <string_view>

namespace assay {

// What assay remembers between runs: a file of lines, each a key, a tab and a value. It lies in
// $ASSAY_CACHE, or else in assay/ of the user's cache folder.
class Cache {
 public:
  // A file that is missing or damaged is as good as empty.
  explicit Cache(std::string_view name);

  const std::string& path() const { return path_; }
  bool empty() const { return entries_.empty(); }
  // Empty if there is no such key.
  std::string_view find(const std::string& key) const;
  // Keeps what other runs have written meanwhile. Throws InputError if the file cannot be written.
  void store(const std::string& key, const std::string& value);
  void require_writable() const;

 private:
  void read();

  std::string path_;
  std::map<std::string, std::string> entries_;
};

}  // namespace assay
