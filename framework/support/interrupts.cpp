#include "framework/support/interrupts.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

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

}  // namespace

void handle_interrupts() {
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() { return first_signal_ms != 0; }

}  // namespace assay
