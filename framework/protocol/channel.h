// Messages in frames, over any pair of byte streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "framework/protocol/messages.h"

namespace assay::protocol {

// The other side is gone.
struct Closed : std::runtime_error {
  Closed() : std::runtime_error("the connection is closed") {}
};

class Streams {
 public:
  virtual ~Streams() = default;
  // Both move at least one byte and say how many, or throw.
  virtual size_t read_some(std::span<std::byte> room) = 0;
  virtual size_t write_some(std::span<const std::byte> bytes) = 0;
  // As write_some, but a pipe may be given the bytes' own pages: see Channel::lend_data.
  virtual size_t lend_some(std::span<const std::byte> bytes) { return write_some(bytes); }
};

// For Streams::lend_some. As write(2), which it calls unless the descriptor is a pipe.
ptrdiff_t lend_pages(int descriptor, std::span<const std::byte> bytes, bool may_wait);

struct Frame {
  Kind kind;
  uint64_t size;
};

// Small frames gather in a buffer, so that a job is one write each way. Tensors larger than the
// buffer go straight between the stream and their own memory.
class Channel {
 public:
  // `message_limit` bounds what a frame other than data can make this side allocate.
  Channel(Streams& streams, uint64_t message_limit);

  void send_frame(Kind kind, std::span<const std::byte> payload);
  // A data frame of bytes that do not change until the other side has answered. They may be
  // unmapped sooner. It is about three times as quick for a large tensor.
  void lend_data(std::span<const std::byte> data);
  template <typename Message>
  void send(const Message& message) {
    const std::string payload = encode(message);
    send_frame(Message::kind, std::as_bytes(std::span(payload)));
  }
  void flush();

  // Passes over what a login script printed before the first frame, and returns it.
  std::string skip_preamble();
  // Each frame must be followed by one of the reads below. All throw Garbage.
  Frame next_frame();
  void read_data(Frame frame, std::span<std::byte> destination);
  std::string read_payload(Frame frame, Kind expected);
  template <typename Message>
  Message read(Frame frame) {
    return decode<Message>(read_payload(frame, Message::kind));
  }

 private:
  void write_all(std::span<const std::byte> bytes);
  void read_all(std::span<std::byte> destination);

  Streams& streams_;
  uint64_t message_limit_;
  std::vector<std::byte> outgoing_;
  std::vector<std::byte> incoming_;
  std::span<std::byte> unread_;
  bool mark_read_ = false;
};

}  // namespace assay::protocol
