#include "report/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace assay {
namespace {

constexpr double terminal_interval = 0.1;
constexpr double log_interval = 20;

}  // namespace

Progress::Progress()
    : start_(std::chrono::steady_clock::now()),
      terminal_(isatty(STDOUT_FILENO) != 0),
      next_update_(terminal_ ? 0 : log_interval) {}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::update(double share, const std::string& counts) {
  const double now = seconds();
  if (now < next_update_) return;
  next_update_ = now + (terminal_ ? terminal_interval : log_interval);
  const std::string line = fmt::format("{:3.0f}%  {}", 100 * share, counts);
  if (!terminal_) return fmt::print("{}\n", line);

  const auto left = share > 0 && now > 1 ? static_cast<int>(now * (1 - share) / share) : -1;
  fmt::print("\r{}{}\x1b[K", line,
             left < 0 ? "" : fmt::format("  about {}:{:02} left", left / 60, left % 60));
  std::fflush(stdout);
  showing_ = true;
}

void Progress::clear() {
  if (showing_) fmt::print("\r\x1b[K");
  showing_ = false;
}

}  // namespace assay
