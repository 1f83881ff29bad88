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

void KeptOutputs::keep_checked() {
  tensors_.copy_outputs(room_);
  const auto is_the_same = [&](const OutputBytes& kept) {
    return std::ranges::equal(kept, room_, same_bytes);
  };
  if (std::ranges::any_of(checked_, is_the_same)) return;
  if (checked_.empty() || checked_.size() < request_.most_checked_outputs) {
    checked_.push_back(std::exchange(room_, {}));
    return;
  }
  // A nondeterministic kernel has more outputs than can be judged. The worst written one stays.
  if (tensors_.poisoned_words(room_) >= tensors_.poisoned_words(checked_.back())) {
    std::swap(room_, checked_.back());
  }
}

void KeptOutputs::keep_if_quickest(double nanoseconds) {
  // A near tie is not worth the copy, which disturbs the caches.
  constexpr double clearly_quicker = 0.9;
  if (nanoseconds >= clearly_quicker * quickest_ns_) return;
  tensors_.copy_outputs(room_);
  std::swap(room_, quickest_);
  quickest_offsets_ = tensors_.offsets();
  quickest_ns_ = nanoseconds;
}

// A kernel that leaves out work in some runs may have had the luck to do it in the checked ones.
bool KeptOutputs::quickest_is_suspect() {
  constexpr double usual_share = 0.7;
  if (checked_ns_.empty()) return false;
  std::ranges::sort(checked_ns_);
  return quickest_ns_ < usual_share * checked_ns_[checked_ns_.size() / 2];
}

void KeptOutputs::send(protocol::Channel& channel) {
  const bool sends_quickest =
      !quickest_.empty() && (request_.wants_quickest || quickest_is_suspect());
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
