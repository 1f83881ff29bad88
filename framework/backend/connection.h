#pragma once

#include <functional>
#include <span>
#include <string>

#include "framework/backend/child_process.h"
#include "framework/backend/worker_fault.h"
#include "framework/protocol/channel.h"

namespace assay {

// A running worker.
class Connection {
 public:
  // Waits for the worker's greeting. Throws WorkerFault.
  explicit Connection(const ProcessCommand& command);

  const protocol::Hello& hello() const { return hello_; }
  // False once the worker has crashed, hung or asked to be replaced.
  bool usable() const { return usable_; }
  ChildProcess& process() { return process_; }

  // Runs `talk`, which uses the calls below. A worker that ends, sends garbage or stays silent for
  // `timeout_seconds` is stopped, and WorkerFault thrown.
  void exchange(double timeout_seconds, const std::function<void()>& talk);

  // Lets the worker end. Gives the cause if it crashed on the way, and otherwise "".
  std::string close();

  template <typename Request>
  void send(const Request& request) {
    channel_.send(request);
  }
  void send_data(std::span<const std::byte> bytes);
  // Of bytes that do not change until the worker has answered.
  void lend_data(std::span<const std::byte> bytes) { channel_.lend_data(bytes); }

  // Each throws WorkerFault if a Completion other than `ok` comes instead.
  template <typename Reply>
  Reply receive() {
    return channel_.read<Reply>(next_frame(Reply::kind));
  }
  void receive_data(std::span<std::byte> destination);
  void receive_ok();

 private:
  protocol::Frame next_frame(protocol::Kind expected);
  void accept(protocol::Completion completion);
  [[noreturn]] void give_up(Status status, const std::string& cause);
  std::string describe_end();

  bool launched_;
  ChildProcess process_;
  protocol::Channel channel_;
  protocol::Hello hello_;
  bool usable_ = true;
};

// Enough for a slow board to answer, or a driver to load.
inline constexpr double start_up_seconds = 30;

// "\nit printed:\n  ...", or nothing.
std::string printed_tail(std::string_view printed);

}  // namespace assay
