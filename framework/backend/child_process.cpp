#include "framework/backend/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "framework/support/interrupts.h"
#include "framework/support/stopwatch.h"
#include "framework/support/text.h"

namespace assay {
namespace {

void open_pipe(Descriptor& reader, Descriptor& writer) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) refuse("cannot start a worker: {}", std::strerror(errno));
  reader.reset(ends[0]);
  writer.reset(ends[1]);
}

std::vector<char*> environment_with(const std::vector<std::string>& settings) {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(
            settings, [&](const std::string& setting) { return setting.starts_with(name); })) {
      entries.push_back(*entry);
    }
  }
  for (const std::string& setting : settings) entries.push_back(const_cast<char*>(setting.c_str()));
  entries.push_back(nullptr);
  return entries;
}

pid_t spawn(const ProcessCommand& command, int input, int output, int errors) {
  std::vector<char*> words;
  for (const std::string& word : command.words) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (!command.is_launcher) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(),
                                 environment_with(command.settings).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) refuse("cannot start {}: {}", command.words[0], std::strerror(error));
  return id;
}

// For each thread of a process, the time for which it has been ready to run without a core.
std::map<std::string, double> queueing_seconds(pid_t id) {
  namespace fs = std::filesystem;
  std::map<std::string, double> threads;
  // The process may end at any moment, which is no error.
  std::error_code ended;
  for (fs::directory_iterator task(fmt::format("/proc/{}/task", id), ended); task != end(task);
       task.increment(ended)) {
    double running_ns = 0;
    double queueing_ns = 0;
    if (std::ifstream(task->path() / "schedstat") >> running_ns >> queueing_ns) {
      threads[task->path().filename()] = queueing_ns * 1e-9;
    }
  }
  return threads;
}

// A timeout that a busy machine does not bring closer.
class Deadline {
 public:
  Deadline(pid_t id, double seconds) : id_(id), seconds_(seconds) {}

  bool has_passed() {
    constexpr double shortest_wait_worth_a_look = 0.05;
    constexpr double most_stretch = 20;
    const double waited = stopwatch_.seconds();
    if (waited < shortest_wait_worth_a_look) return false;
    if (baseline_.empty()) baseline_ = queueing_seconds(id_);
    if (waited < seconds_) return false;
    double longest = 0;
    for (const auto& [thread, queued] : queueing_seconds(id_)) {
      longest = std::max(longest, queued - baseline_[thread]);
    }
    return waited - longest >= seconds_ || waited >= most_stretch * seconds_;
  }

 private:
  pid_t id_;
  double seconds_;
  Stopwatch stopwatch_;
  std::map<std::string, double> baseline_;
};

}  // namespace

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

ChildProcess::ChildProcess(const ProcessCommand& command) : own_group_(!command.is_launcher) {
  Descriptor output_writer;
  Descriptor errors_writer;
  open_pipe(input_reader_, input_);
  open_pipe(output_, output_writer);
  open_pipe(errors_, errors_writer);
  for (const Descriptor* pipe : {&input_, &output_}) fcntl(pipe->get(), F_SETPIPE_SZ, 1 << 18);
  for (const Descriptor* pipe : {&input_, &errors_}) fcntl(pipe->get(), F_SETFL, O_NONBLOCK);
  id_ = spawn(command, input_reader_.get(), output_writer.get(), errors_writer.get());
}

ChildProcess::~ChildProcess() { stop(interrupted() ? 0 : grace_seconds()); }

void ChildProcess::record_to(const std::string& path) {
  record_.reset(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (record_.get() < 0) refuse("cannot write {}: {}", path, std::strerror(errno));
}

size_t ChildProcess::read_some(std::span<std::byte> room) {
  wait_for(output_.get(), POLLIN);
  const ssize_t count = TEMP_FAILURE_RETRY(read(output_.get(), room.data(), room.size()));
  if (count <= 0) throw protocol::Closed();
  return static_cast<size_t>(count);
}

size_t ChildProcess::write_some(std::span<const std::byte> bytes) {
  return send_some(bytes, [&] { return write(input_.get(), bytes.data(), bytes.size()); });
}

size_t ChildProcess::lend_some(std::span<const std::byte> bytes) {
  return send_some(bytes,
                   [&] { return protocol::lend_pages(input_.get(), bytes, /*may_wait=*/false); });
}

template <typename Attempt>
size_t ChildProcess::send_some(std::span<const std::byte> bytes, Attempt attempt) {
  ssize_t count = 0;
  while ((count = attempt()) <= 0) {
    if (errno != EAGAIN && errno != EINTR) throw protocol::Closed();
    wait_for(input_.get(), POLLOUT);
  }
  if (record_.get() >= 0 && write(record_.get(), bytes.data(), count) != count) {
    refuse("cannot write the recording: {}", std::strerror(errno));
  }
  return static_cast<size_t>(count);
}

void ChildProcess::wait_for(int descriptor, short event) {
  constexpr int tick_ms = 60;
  for (Deadline deadline(id_, timeout_seconds_);;) {
    // A process that it forked may hold the pipes open, so its end has to be asked after too.
    pollfd pipes[] = {{descriptor, event, 0}, {errors_.get(), POLLIN, 0}};
    poll(pipes, std::size(pipes), tick_ms);
    if (pipes[1].revents != 0) collect_printed();
    if (interrupted()) throw protocol::Closed();
    if (pipes[0].revents != 0) return;
    if (has_ended() && poll(pipes, 1, 0) == 0) throw protocol::Closed();
    if (deadline.has_passed()) throw TimedOut();
  }
}

bool ChildProcess::collect_printed() {
  constexpr size_t kept_bytes = 4096;
  static const bool shown = std::getenv("ASSAY_SHOW_OUTPUT") != nullptr;
  char text[1 << 16];
  const ssize_t count = read(errors_.get(), text, sizeof text);
  if (count == 0) errors_.reset();
  if (count <= 0) return false;
  if (shown) std::fwrite(text, 1, count, stderr);
  printed_.append(text, count);
  if (printed_.size() > kept_bytes) printed_.erase(0, printed_.size() - kept_bytes);
  return true;
}

bool ChildProcess::has_ended() const {
  siginfo_t info = {};
  return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void ChildProcess::wait_for_files() {
  constexpr int tick_ms = 60;
  const Stopwatch stopwatch;
  while (errors_.get() >= 0 && stopwatch.seconds() < grace_seconds()) {
    pollfd errors{errors_.get(), POLLIN, 0};
    if (poll(&errors, 1, tick_ms) > 0) collect_printed();
  }
}

std::optional<int> ChildProcess::stop(double grace_seconds) {
  if (id_ == 0) return std::nullopt;
  // An orderly end that is cut short may leave half a file.
  if (grace_seconds > 0) input_.reset();
  const Stopwatch stopwatch;
  while (!has_ended() && stopwatch.seconds() < grace_seconds) {
    pollfd errors{errors_.get(), POLLIN, 0};
    if (poll(&errors, 1, 1) > 0) collect_printed();
  }
  const bool ended = has_ended();
  kill(own_group_ ? -id_ : id_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(std::exchange(id_, 0), &status, 0));
  input_.reset();
  collect_printed();
  if (leaves_files_) wait_for_files();
  return ended ? std::optional(status) : std::nullopt;
}

}  // namespace assay
