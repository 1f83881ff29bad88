#include "validation/memory_budget.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

namespace assay {
namespace {

// The rest of the first line that starts so, or "".
std::string line_after(const std::filesystem::path& path, std::string_view start) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

// A missing file, or the word "max", sets no limit.
double limit_in(const std::filesystem::path& path, std::string_view label = "") {
  const double limit = std::strtod(line_after(path, label).c_str(), nullptr);
  return limit > 0 ? limit : HUGE_VAL;
}

double control_group_limit() {
  std::filesystem::path group = "/sys/fs/cgroup";
  double limit =
      std::min(limit_in(group / "memory.max"), limit_in(group / "memory/memory.limit_in_bytes"));
  for (const auto& child : std::filesystem::path(line_after("/proc/self/cgroup", "0::/"))) {
    group /= child;
    limit = std::min(limit, limit_in(group / "memory.max"));
  }
  return limit;
}

}  // namespace

MemoryBudget::Share::Share(MemoryBudget& budget, double bytes)
    : budget_(budget), bytes_(std::floor(std::min(bytes, budget.whole_))) {
  std::unique_lock lock(budget.mutex_);
  const uint64_t ticket = budget.next_ticket_++;
  budget.changed_.wait(lock, [&] { return budget.serving_ == ticket && bytes_ <= budget.free_; });
  budget.free_ -= bytes_;
  ++budget.serving_;
  budget.changed_.notify_all();
}

MemoryBudget::Share::~Share() {
  const std::lock_guard lock(budget_.mutex_);
  budget_.free_ += bytes_;
  budget_.changed_.notify_all();
}

double available_memory() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({1024 * limit_in("/proc/meminfo", "MemAvailable:"), control_group_limit(),
                   static_cast<double>(address_space.rlim_cur)});
}

}  // namespace assay
