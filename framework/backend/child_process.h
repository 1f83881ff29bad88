#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "framework/protocol/channel.h"

namespace assay {

struct TimedOut : std::runtime_error {
  TimedOut() : std::runtime_error("timed out") {}
};

struct ProcessCommand {
  std::vector<std::string> words = {};
  std::vector<std::string> settings = {};  // NAME=VALUE, added to the environment
  // A launcher stays in assay's process group, where it can ask the terminal for a password.
  bool is_launcher = false;
};

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int get() const { return number_; }
  void reset(int number = -1);

 private:
  int number_ = -1;
};

// A program on three pipes. Reads and writes throw Closed or TimedOut, and while they wait they
// collect its standard error, so that it never blocks on that.
class ChildProcess : public protocol::Streams {
 public:
  // Throws InputError if the program cannot be started.
  explicit ChildProcess(const ProcessCommand& command);
  ~ChildProcess() override;

  size_t read_some(std::span<std::byte> room) override;
  size_t write_some(std::span<const std::byte> bytes) override;
  size_t lend_some(std::span<const std::byte> bytes) override;

  // How long a read or a write may wait, not counting time that the process queues for a core.
  void set_timeout(double seconds) { timeout_seconds_ = seconds; }
  // Also writes to a file all that is sent from here on.
  void record_to(const std::string& path);

  // The end of its standard error.
  const std::string& printed() const { return printed_; }
  void forget_printed() { printed_.clear(); }

  // Gives the process `grace_seconds` to end once its input is closed, and then kills it. Returns
  // its wait status if it ended by itself.
  std::optional<int> stop(double grace_seconds);
  // For an orderly end. A launcher such as a profiler may have a file to write first.
  double grace_seconds() const { return own_group_ && !leaves_files_ ? 0.5 : 10; }
  // It writes files as it ends. If it is killed, a process that shares its standard error does, and
  // stop() waits for that one.
  void expect_files() { leaves_files_ = true; }

 private:
  template <typename Attempt>
  size_t send_some(std::span<const std::byte> bytes, Attempt attempt);
  void wait_for(int descriptor, short event);
  bool collect_printed();
  bool has_ended() const;
  void wait_for_files();

  pid_t id_ = 0;
  bool own_group_;
  bool leaves_files_ = false;
  Descriptor input_;
  Descriptor input_reader_;  // held open, so that no write raises SIGPIPE
  Descriptor output_;
  Descriptor errors_;
  Descriptor record_;
  double timeout_seconds_ = 60;
  std::string printed_;
};

}  // namespace assay
