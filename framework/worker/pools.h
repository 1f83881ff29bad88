#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "framework/protocol/channel.h"
#include "framework/worker/arena.h"

namespace assay::worker {

// The values that one input of a timing takes: see protocol::InputPool.
class Pool {
 public:
  // A stretch of the pool that lies in one buffer.
  struct Piece {
    const Buffer& buffer;
    std::span<const std::byte> values;
  };

  Pool(const Target& host, protocol::InputPool description);

  std::span<std::byte> bytes() const { return bytes_; }
  size_t step() const { return step_; }
  size_t steps() const { return bytes_.size() / step_; }

  // Does nothing if it is on that target already.
  void upload_to(const Target& target);
  // After that: as much of `size` bytes from `origin` on, in the ring, as one buffer has.
  Piece piece_at(size_t origin, size_t size) const;

 private:
  Arena arena_;
  std::span<std::byte> bytes_;
  size_t step_;
  const Target* target_ = nullptr;
  size_t part_bytes_ = 0;
  std::vector<std::unique_ptr<Buffer>> parts_;
};

// One for each input. They outlast a timing, to serve all the kernels of a case.
using Pools = std::deque<Pool>;

// Reads the data that follows the request, even if there is no room for it.
Pools read_pools(const protocol::GivePools& request, const Target& host,
                 protocol::Channel& channel);

}  // namespace assay::worker
