#include "framework/worker/pools.h"

#include <algorithm>
#include <bit>

#include "framework/support/page_mapping.h"
#include "framework/worker/stop.h"

namespace assay::worker {

Pool::Pool(const Target& host, protocol::InputPool description)
    : arena_(host),
      bytes_(arena_.reserve(description.bytes).first(description.bytes)),
      step_(description.step) {
  if (step_ == 0) throw protocol::Garbage("a pool without a step");
  map_pages(bytes_);
}

void Pool::upload_to(const Target& target) {
  if (target_ == &target) return;
  target_ = nullptr;  // in case the device has no room
  parts_.clear();
  part_bytes_ = std::bit_floor(target.memory_rules().largest_buffer);
  for (std::span<std::byte> rest = bytes_; !rest.empty();) {
    const std::span<std::byte> part = rest.first(std::min(rest.size(), part_bytes_));
    parts_.push_back(target.buffer_for(part));
    parts_.back()->upload(part);
    rest = rest.subspan(part.size());
  }
  target_ = &target;
}

Pool::Piece Pool::piece_at(size_t origin, size_t size) const {
  const size_t start = origin % bytes_.size();
  const size_t left_in_part = part_bytes_ - start % part_bytes_;
  const size_t length = std::min({size, bytes_.size() - start, left_in_part});
  return {*parts_[start / part_bytes_], bytes_.subspan(start, length)};
}

Pools read_pools(const protocol::GivePools& request, const Target& host,
                 protocol::Channel& channel) {
  Pools pools;
  try {
    for (const protocol::InputPool& description : request.pools) {
      const std::span<std::byte> bytes = pools.emplace_back(host, description).bytes();
      channel.read_data(channel.next_frame(), bytes);
    }
  } catch (const Stop&) {
    // The reply can only follow the whole request.
    for (const protocol::InputPool& unread : std::span(request.pools).subspan(pools.size())) {
      std::vector<std::byte> discarded(unread.bytes);
      channel.read_data(channel.next_frame(), discarded);
    }
    throw;
  }
  return pools;
}

}  // namespace assay::worker
