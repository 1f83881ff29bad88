#include "framework/worker/python/crash_site.h"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "framework/worker/faults.h"

namespace assay::worker {
namespace {

int stack_signal = 0;
int stack_pipe = -1;

bool is_users_frame(std::string_view line) {
  constexpr std::string_view other_folders[] = {"-packages/", "/lib/python3", "/lib/assay/python/",
                                                "\"<"};
  const auto holds = [&](std::string_view part) { return line.find(part) != line.npos; };
  return line.starts_with("  File ") && std::ranges::none_of(other_folders, holds);
}

// For a signal handler, so it leaves the heap alone.
std::string_view innermost_users_frame() {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, stack_signal);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
  raise(stack_signal);

  static char text[1 << 14];
  std::string_view stack(text, std::max<ssize_t>(read(stack_pipe, text, sizeof text), 0));
  for (size_t end = 0; (end = stack.find('\n')) != stack.npos; stack.remove_prefix(end + 1)) {
    const std::string_view line = stack.substr(0, end);
    if (is_users_frame(line)) return line;
  }
  return {};
}

}  // namespace

void report_crash_sites(int signal, int descriptor) {
  stack_signal = signal;
  stack_pipe = descriptor;
  describe_fault_sites_by(innermost_users_frame);
}

}  // namespace assay::worker
