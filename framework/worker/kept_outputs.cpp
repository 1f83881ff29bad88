#include "framework/worker/kept_outputs.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace assay::worker {
namespace {

bool same_bytes(const std::vector<std::byte>& one, const std::vector<std::byte>& other) {
  return one.empty() || std::memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace

void KeptOutputs::make_room() {
  if (room_.empty()) room_ = tensors_.room_for_outputs();
}

bool KeptOutputs::is_among_checked(const OutputBytes& outputs) const {
  return std::ranges::any_of(checked_, [&](const OutputBytes& checked) {
    return std::ranges::equal(checked, outputs, same_bytes);
  });
}

void KeptOutputs::keep_checked() {
  tensors_.copy_outputs(room_);
  if (is_among_checked(room_)) return;
  constexpr double much = 0.25;
  const double poisoned = tensors_.poisoned_share(room_);
  has_unwritten_ = has_unwritten_ || poisoned > much;
  if (checked_.empty() || checked_.size() < request_.most_checked_outputs) {
    checked_.push_back(std::exchange(room_, {}));
    return;
  }
  // A nondeterministic kernel has more outputs than can be judged. The worst written one stays.
  if (poisoned >= tensors_.poisoned_share(checked_.back())) {
    std::swap(room_, checked_.back());
  }
}

void KeptOutputs::keep_if_quickest(double nanoseconds) {
  // A near tie is not worth the copy, which disturbs the caches.
  constexpr double clearly_quicker = 0.9;
  if (nanoseconds >= clearly_quicker * quickest_ns_) return;
  tensors_.copy_outputs(room_);
  keep_as_quickest(nanoseconds);
}

void KeptOutputs::keep_if_stale() {
  tensors_.copy_outputs(room_);
  if (is_among_checked(room_)) keep_as_quickest(0);
}

void KeptOutputs::keep_as_quickest(double nanoseconds) {
  std::swap(room_, quickest_);
  quickest_offsets_ = tensors_.offsets();
  quickest_ns_ = nanoseconds;
}

// A kernel that leaves out work in some runs may have had the luck to do it in the checked ones.
// One that has stopped working may have been left with their result.
bool KeptOutputs::quickest_is_suspect(double suspect_share) {
  if (tensors_.inputs_can_change() && is_among_checked(quickest_)) return true;
  if (checked_ns_.empty()) return false;
  std::ranges::sort(checked_ns_);
  return quickest_ns_ < suspect_share * checked_ns_[checked_ns_.size() / 2];
}

void KeptOutputs::send(protocol::Channel& channel, double suspect_share) {
  const bool sends_quickest =
      !quickest_.empty() && (request_.wants_quickest || quickest_is_suspect(suspect_share));
  channel.send(protocol::TimingFinished{.checked_runs = static_cast<uint32_t>(checked_.size()),
                                        .has_quickest = sends_quickest,
                                        .quickest_offsets = quickest_offsets_});
  if (sends_quickest) checked_.push_back(std::move(quickest_));
  for (const OutputBytes& outputs : checked_) {
    for (const std::vector<std::byte>& output : outputs) {
      channel.send_frame(protocol::Kind::data, output);
    }
  }
}

}  // namespace assay::worker
