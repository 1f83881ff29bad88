#include "report/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace assay {
namespace {

constexpr double terminal_interval = 0.1;
constexpr double log_interval = 20;

std::string estimate_text(double share, double seconds) {
  if (share <= 0 || seconds <= 1) return "";
  const auto left = static_cast<int>(seconds * (1 - share) / share);
  return fmt::format("  about {}:{:02} left", left / 60, left % 60);
}

}  // namespace

Progress::Progress()
    : terminal_(isatty(STDOUT_FILENO) != 0), next_update_(terminal_ ? 0 : log_interval) {}

void Progress::update(double share, const std::string& counts) {
  const double now = seconds();
  next_update_ = now + (terminal_ ? terminal_interval : log_interval);
  const std::string line = fmt::format("{:3.0f}%  {}", 100 * share, counts);
  if (!terminal_) return fmt::print("{}\n", line);

  fmt::print("\r{}{}\x1b[K", line, estimate_text(share, now));
  std::fflush(stdout);
  showing_ = true;
}

void Progress::clear() {
  if (showing_) fmt::print("\r\x1b[K");
  showing_ = false;
}

}  // namespace assay
