#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>

#include "framework/worker/arena.h"
#include "framework/worker/timed_tensors.h"

namespace assay::worker {

// What the outputs of a timing held at one moment. On a device with memory of its own the copy
// stays there, until its bytes are asked for.
class OutputCopy {
 public:
  // Takes its memory now, so that take() is quick.
  explicit OutputCopy(const TimedTensors& tensors);

  // Waits for the queue, and copies what the outputs hold at that moment.
  void take();

  size_t count() const { return outputs_.size(); }
  std::span<const std::byte> bytes(size_t output);
  bool equals(OutputCopy& other);
  double poisoned_share();

 private:
  struct Output {
    Output(const Target& target, size_t size);

    Arena arena;
    std::span<std::byte> bytes;
    std::unique_ptr<Buffer> mirror;  // null unless the device has memory of its own
    bool is_on_the_host = false;
  };

  const TimedTensors& tensors_;
  std::deque<Output> outputs_;
};

}  // namespace assay::worker
