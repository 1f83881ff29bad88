#include "framework/backend/connection.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr uint64_t longest_reply = 16 << 20;

protocol::Hello read_hello(protocol::Channel& channel) {
  channel.skip_preamble();
  const std::string payload = channel.read_payload(channel.next_frame(), protocol::Kind::hello);
  uint32_t version = 0;
  std::memcpy(&version, payload.data(), std::min(sizeof version, payload.size()));
  if (version != protocol::version) {
    throw WorkerFault(Status::crash,
                      fmt::format("the worker speaks protocol {} and this assay {}; use the "
                                  "assay-worker of the same release",
                                  version, protocol::version));
  }
  return protocol::decode<protocol::Hello>(payload);
}

}  // namespace

std::string printed_tail(std::string_view printed) {
  constexpr size_t most_lines = 12;
  constexpr size_t longest_line = 300;
  std::vector<std::string_view> lines = split(printed, '\n');
  std::erase_if(lines, [](std::string_view line) { return line.empty() || line == "\r"; });
  if (lines.empty()) return {};
  std::string tail = "\nit printed:";
  for (const std::string_view line : std::span(lines).last(std::min(most_lines, lines.size()))) {
    tail += "\n  ";
    tail += line.substr(0, std::min(longest_line, line.find_last_not_of('\r') + 1));
  }
  return tail;
}

Connection::Connection(const ProcessCommand& command)
    : launched_(command.is_launcher), process_(command), channel_(process_, longest_reply) {
  exchange(start_up_seconds, [this] { hello_ = read_hello(channel_); });
}

void Connection::exchange(double timeout_seconds, const std::function<void()>& talk) {
  process_.set_timeout(timeout_seconds);
  process_.forget_printed();
  try {
    talk();
  } catch (const TimedOut&) {
    give_up(Status::timeout, fmt::format("no answer in {:g} s", timeout_seconds));
  } catch (const protocol::Garbage& garbage) {
    give_up(Status::crash, fmt::format("the worker sent garbage: {}", garbage.what()));
  } catch (const protocol::Closed&) {
    give_up(Status::crash, interrupted() ? "interrupted" : describe_end());
  }
}

std::string Connection::close() {
  if (!usable_ || interrupted()) return {};
  process_.forget_printed();
  const std::optional<int> status = process_.stop(process_.grace_seconds());
  if (!status) return {};
  // The worker's own handler, and a shell in between, turn a signal into a status.
  const int signal = WIFSIGNALED(*status) ? WTERMSIG(*status) : WEXITSTATUS(*status) - 128;
  constexpr std::array faults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  if (std::ranges::count(faults, signal) == 0) return {};
  return fmt::format("the worker crashed as it exited, by SIG{}{}", sigabbrev_np(signal),
                     printed_tail(process_.printed()));
}

void Connection::send_data(std::span<const std::byte> bytes) {
  channel_.send_frame(protocol::Kind::data, bytes);
}

void Connection::receive_data(std::span<std::byte> destination) {
  channel_.read_data(next_frame(protocol::Kind::data), destination);
}

void Connection::receive_ok() { accept(receive<protocol::Completion>()); }

protocol::Frame Connection::next_frame(protocol::Kind expected) {
  channel_.flush();
  const protocol::Frame frame = channel_.next_frame();
  if (frame.kind == expected || frame.kind != protocol::Kind::completion) return frame;
  accept(channel_.read<protocol::Completion>(frame));
  throw protocol::Garbage("a reply is missing");
}

void Connection::accept(protocol::Completion completion) {
  if (completion.ending == protocol::Ending::ok) return;
  completion.message.erase(completion.message.find_last_not_of(" \n") + 1);
  if (completion.ending == protocol::Ending::crashed) {
    // A launcher may still hold the last of what was printed.
    process_.stop(launched_ ? 2 : 0);
    give_up(Status::crash, completion.message);
  }
  usable_ = !completion.needs_replacing;
  throw WorkerFault(
      completion.ending == protocol::Ending::failed ? Status::fail : Status::unsupported,
      completion.message);
}

void Connection::give_up(Status status, const std::string& cause) {
  usable_ = false;
  process_.stop(0);
  throw WorkerFault(status, cause + printed_tail(process_.printed()));
}

std::string Connection::describe_end() {
  const std::optional<int> status = process_.stop(2);
  const std::string subject =
      launched_ ? "the connection to the worker ended: the launcher" : "the worker";
  if (!status) return subject + " closed its pipe";
  if (WIFEXITED(*status)) {
    return fmt::format("{} exited with status {}", subject, WEXITSTATUS(*status));
  }
  const char* const name = sigabbrev_np(WTERMSIG(*status));
  return fmt::format("{} was killed by signal {}{}", subject, WTERMSIG(*status),
                     name != nullptr ? fmt::format(" (SIG{})", name) : "");
}

}  // namespace assay
