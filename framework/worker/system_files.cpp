#include "framework/worker/system_files.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace assay::worker {

std::string text_of_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text;
  char block[4096];
  for (ssize_t size = 0; (size = read(file, block, sizeof block)) > 0;) text.append(block, size);
  close(file);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

uint64_t number_in_file(const std::string& path) {
  return std::strtoull(text_of_file(path).c_str(), nullptr, /*base=*/0);
}

CoreSet cores_in_file(const std::string& path) {
  CoreSet cores;
  std::istringstream list(text_of_file(path));
  for (std::string range; std::getline(list, range, ',');) {
    int first = 0;
    int last = 0;
    const int numbers = std::sscanf(range.c_str(), "%d-%d", &first, &last);
    if (numbers < 1) continue;
    if (numbers == 1) last = first;
    for (int core = first; core <= std::min(last, CPU_SETSIZE - 1); ++core) cores.insert(core);
  }
  return cores;
}

std::vector<std::string> names_in_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(path, unreadable); entry != end(entry);
       entry.increment(unreadable)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string cpuinfo_field(std::string_view cpuinfo, std::string_view name) {
  const size_t separator = cpuinfo.find(": ", cpuinfo.find(name));
  if (separator == std::string_view::npos) return {};
  const std::string_view rest = cpuinfo.substr(separator + 2);
  return std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace assay::worker
