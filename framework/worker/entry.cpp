#include "framework/worker/entry.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <thread>

#include "framework/protocol/channel.h"
#include "framework/worker/faults.h"
#include "framework/worker/hello.h"
#include "framework/worker/server.h"
#include "framework/worker/tracing/line_counts.h"

namespace assay::worker {
namespace {

// For replies that nobody reads.
constexpr int nowhere = -1;

class Descriptors : public protocol::Streams {
 public:
  Descriptors(int requests, int replies) : requests_(requests), replies_(replies) {}

  size_t read_some(std::span<std::byte> room) override {
    return moved(TEMP_FAILURE_RETRY(read(requests_, room.data(), room.size())));
  }
  size_t write_some(std::span<const std::byte> bytes) override {
    if (replies_ == nowhere) return bytes.size();
    return moved(TEMP_FAILURE_RETRY(write(replies_, bytes.data(), bytes.size())));
  }
  size_t lend_some(std::span<const std::byte> bytes) override {
    if (replies_ == nowhere) return bytes.size();
    return moved(TEMP_FAILURE_RETRY(protocol::lend_pages(replies_, bytes, /*may_wait=*/true)));
  }

 private:
  static size_t moved(ssize_t count) {
    if (count <= 0) throw protocol::Closed();
    return static_cast<size_t>(count);
  }

  int requests_;
  int replies_;
};

// Ends this process, and any that its kernels started, once assay has gone in whatever way. That
// shows on the pipe even through ssh, and even while a kernel hangs.
void die_with_client(int requests) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  pollfd pipe{requests, POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&pipe, 1, -1));
  constexpr int time_to_exit_unaided_ms = 500;
  constexpr int time_to_write_counts_ms = 10'000;
  poll(nullptr, 0, time_to_exit_unaided_ms);
  if (is_writing_line_counts()) poll(nullptr, 0, time_to_write_counts_ms);
  if (getpgrp() == getpid()) kill(0, SIGKILL);
  _exit(1);
}

// With a pipe that nothing writes to, as there may be no /dev/null.
void empty_standard_input() {
  int ends[2];
  if (pipe(ends) != 0) return;
  dup2(ends[0], STDIN_FILENO);
  for (const int end : ends) close(end);
}

int serve_client(Interpreter* interpreter) {
  // The protocol moves aside, so that a kernel may read and print as it likes.
  constexpr int far_from_standard_streams = 100;
  const int requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, far_from_standard_streams);
  const int replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, far_from_standard_streams);
  empty_standard_input();
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::thread(die_with_client, requests).detach();

  Descriptors streams(requests, replies);
  protocol::Channel channel(streams, uint64_t{4} << 30);
  report_faults(&channel);
  try {
    channel.send(make_hello());
    channel.flush();
    for (Server server(channel, interpreter);;) server.serve();
  } catch (const protocol::Closed&) {
    // The plugin's destructors are yet to run, and the channel will be gone by then.
    report_faults(nullptr);
    enter_stage("the plugin's destructors");
    return 0;
  }
}

// Serves the requests that ASSAY_RECORD saved, with the terminal left to a debugger.
int replay(const char* path, Interpreter* interpreter) {
  const int requests = open(path, O_RDONLY | O_CLOEXEC);
  if (requests < 0) {
    std::fprintf(stderr, "assay-worker: cannot read %s: %s\n", path, std::strerror(errno));
    return 2;
  }
  Descriptors streams(requests, nowhere);
  protocol::Channel channel(streams, uint64_t{4} << 30);
  report_faults(nullptr);
  int status = 0;
  try {
    for (Server server(channel, interpreter);;) {
      const protocol::Completion completion = server.serve();
      if (completion.ending == protocol::Ending::ok) continue;
      const bool declined = completion.ending == protocol::Ending::unsupported;
      std::fprintf(stderr, "%s: %s\n", declined ? "unsupported" : "fail",
                   completion.message.c_str());
      if (!declined) status = 1;
    }
  } catch (const protocol::Closed&) {
    return status;
  }
}

}  // namespace

int run_worker(std::span<const char* const> arguments, Interpreter* interpreter) {
  // What a kernel printed just before it crashed must not be lost in a buffer.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  try {
    if (arguments.empty() && isatty(STDIN_FILENO) == 0) return serve_client(interpreter);
    if (arguments.size() == 2 && arguments[0] == std::string_view("--replay")) {
      return replay(arguments[1], interpreter);
    }
    std::fputs(
        "assay-worker is started by assay, over pipes and not a terminal.\n"
        "To run a recorded case again: assay-worker --replay FILE\n",
        stderr);
  } catch (const protocol::Garbage& garbage) {
    std::fprintf(stderr, "assay-worker: bad request: %s\n", garbage.what());
  }
  return 2;
}

}  // namespace assay::worker
