#include "framework/support/interrupts.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>

namespace assay {
namespace {

std::atomic<int64_t> first_signal_ms = 0;

void on_interrupt(int signal) {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 + 1;
  int64_t first_ms = 0;
  if (!first_signal_ms.compare_exchange_strong(first_ms, now_ms) && now_ms - first_ms >= 1000) {
    _exit(128 + signal);
  }
}

// Takes all that it is given, whether or not anybody still reads.
ssize_t write_regardless(void* descriptor, const char* text, size_t size) {
  for (size_t written = 0; written < size;) {
    const ssize_t count = write(*static_cast<int*>(descriptor), text + written, size - written);
    if (count <= 0) break;
    written += count;
  }
  return static_cast<ssize_t>(size);
}

void write_regardless_to(std::FILE*& stream, int& descriptor) {
  std::fflush(stream);
  stream = fopencookie(&descriptor, "w", {.write = write_regardless});
  std::setvbuf(stream, nullptr, _IOLBF, 0);
}

}  // namespace

void outlive_console() {
  // A handler, unlike SIG_IGN, is not handed down to the workers.
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
  static int output = STDOUT_FILENO;
  static int errors = STDERR_FILENO;
  write_regardless_to(stdout, output);
  write_regardless_to(stderr, errors);
}

void handle_interrupts() {
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction before = {};
  sigaction(SIGHUP, nullptr, &before);
  const bool is_under_nohup = before.sa_handler == SIG_IGN;
  if (!is_under_nohup) sigaction(SIGHUP, &action, nullptr);
}

bool interrupted() { return first_signal_ms != 0; }

}  // namespace assay
