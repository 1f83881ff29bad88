#include "framework/protocol/channel.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace assay::protocol {
namespace {

constexpr size_t buffer_bytes = 1 << 16;
// Starts every frame. No text holds it, since it is not valid UTF-8.
constexpr std::string_view frame_mark = "\xA5\x5A\xFF\x01";

struct Header {
  char mark[4];
  Kind kind;
  uint64_t size;
};

Header header_of(Kind kind, size_t size) {
  Header header{{}, kind, size};
  frame_mark.copy(header.mark, sizeof header.mark);
  return header;
}

}  // namespace

ptrdiff_t lend_pages(int descriptor, std::span<const std::byte> bytes, bool may_wait) {
  const iovec pages{const_cast<std::byte*>(bytes.data()), bytes.size()};
  const ssize_t count = vmsplice(descriptor, &pages, 1, may_wait ? 0 : SPLICE_F_NONBLOCK);
  if (count >= 0 || errno == EAGAIN) return count;
  return write(descriptor, bytes.data(), bytes.size());
}

Channel::Channel(Streams& streams, uint64_t message_limit)
    : streams_(streams), message_limit_(message_limit), incoming_(buffer_bytes) {
  outgoing_.reserve(buffer_bytes);
}

// Allocates nothing, so that a worker can report a fault from its signal handler.
void Channel::send_frame(Kind kind, std::span<const std::byte> payload) {
  const Header header = header_of(kind, payload.size());
  const auto append = [this](std::span<const std::byte> bytes) {
    outgoing_.insert(outgoing_.end(), bytes.begin(), bytes.end());
  };
  const auto fits = [&] {
    return outgoing_.size() + sizeof header + payload.size() <= buffer_bytes;
  };
  if (!fits()) flush();
  if (fits()) {
    append(std::as_bytes(std::span(&header, 1)));
    append(payload);
  } else {
    write_all(std::as_bytes(std::span(&header, 1)));
    write_all(payload);
  }
}

void Channel::lend_data(std::span<const std::byte> data) {
  if (data.size() <= buffer_bytes) return send_frame(Kind::data, data);
  flush();
  const Header header = header_of(Kind::data, data.size());
  write_all(std::as_bytes(std::span(&header, 1)));
  while (!data.empty()) data = data.subspan(streams_.lend_some(data));
}

void Channel::flush() {
  write_all(outgoing_);
  outgoing_.clear();
}

void Channel::write_all(std::span<const std::byte> bytes) {
  while (!bytes.empty()) bytes = bytes.subspan(streams_.write_some(bytes));
}

void Channel::read_all(std::span<std::byte> destination) {
  while (!destination.empty()) {
    if (unread_.empty() && destination.size() >= buffer_bytes) {
      destination = destination.subspan(streams_.read_some(destination));
      continue;
    }
    if (unread_.empty()) unread_ = std::span(incoming_).first(streams_.read_some(incoming_));
    const size_t size = std::min(unread_.size(), destination.size());
    std::memcpy(destination.data(), unread_.data(), size);
    unread_ = unread_.subspan(size);
    destination = destination.subspan(size);
  }
}

std::string Channel::skip_preamble() {
  std::string text;
  while (!text.ends_with(frame_mark)) {
    if (text.size() > buffer_bytes) throw Garbage("no greeting came");
    std::byte next{};
    read_all({&next, 1});
    text.push_back(static_cast<char>(next));
  }
  mark_read_ = true;
  text.resize(text.size() - frame_mark.size());
  return text;
}

Frame Channel::next_frame() {
  Header header{};
  const auto bytes = std::as_writable_bytes(std::span(&header, 1));
  if (!mark_read_) {
    read_all(bytes.first(sizeof header.mark));
    if (std::string_view(header.mark, sizeof header.mark) != frame_mark) {
      throw Garbage("bytes that start no frame");
    }
  }
  mark_read_ = false;
  read_all(bytes.subspan(sizeof header.mark));
  return {header.kind, header.size};
}

void Channel::read_data(Frame frame, std::span<std::byte> destination) {
  if (frame.kind != Kind::data) throw Garbage("a message where a tensor was due");
  if (frame.size != destination.size()) throw Garbage("a tensor of the wrong size");
  read_all(destination);
}

std::string Channel::read_payload(Frame frame, Kind expected) {
  if (frame.kind != expected) throw Garbage("a message out of turn");
  if (frame.size > message_limit_) throw Garbage("a message that is too long");
  std::string payload(frame.size, '\0');
  read_all(std::as_writable_bytes(std::span(payload)));
  return payload;
}

}  // namespace assay::protocol
