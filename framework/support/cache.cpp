#include "framework/support/cache.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"ASSAY_CACHE", ""}, {"XDG_CACHE_HOME", "/assay"}, {"HOME", "/.cache/assay"}}) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::string(value) + below;
  }
  return ".assay-cache";
}

// Names of devices and kernels may hold anything.
std::string on_one_line(std::string key) {
  std::ranges::replace_if(key, [](unsigned char letter) { return letter < ' '; }, ' ');
  return key;
}

}  // namespace

Cache::Cache(std::string_view name) : path_(fmt::format("{}/{}", cache_folder(), name)) { read(); }

void Cache::read() {
  std::string text;
  try {
    text = read_file(path_);
  } catch (const InputError&) {
    return;
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::erase(text, '\r');
  for (const std::string_view line : split(text, '\n')) {
    const size_t tab = line.find('\t');
    if (tab != std::string_view::npos)
      entries_[std::string(line.substr(0, tab))] = line.substr(tab + 1);
  }
}

std::string_view Cache::find(const std::string& key) const {
  const auto entry = entries_.find(on_one_line(key));
  return entry == entries_.end() ? std::string_view() : entry->second;
}

void Cache::require_writable() const {
  std::error_code reported_below;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), reported_below);
  assay::require_writable(path_);
}

void Cache::store(const std::string& key, const std::string& value) {
  require_writable();
  read();
  entries_[on_one_line(key)] = on_one_line(value);
  std::string text;
  for (const auto& [each, its_value] : entries_) text += each + "\t" + its_value + "\n";
  replace_file(path_, text);
}

}  // namespace assay
