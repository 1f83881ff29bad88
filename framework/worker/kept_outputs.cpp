#include "framework/worker/kept_outputs.h"

#include <algorithm>
#include <utility>

namespace assay::worker {

void KeptOutputs::make_room() {
  if (!room_) room_ = std::make_unique<OutputCopy>(tensors_);
}

bool KeptOutputs::is_among_checked(OutputCopy& outputs) const {
  return std::ranges::any_of(checked_,
                             [&](const auto& checked) { return outputs.equals(*checked); });
}

void KeptOutputs::keep_checked() {
  room_->take();
  if (is_among_checked(*room_)) return;
  constexpr double much = 0.25;
  const double poisoned = room_->poisoned_share();
  has_unwritten_ = has_unwritten_ || poisoned > much;
  if (checked_.empty() || checked_.size() < request_.most_checked_outputs) {
    checked_.push_back(std::exchange(room_, {}));
    return;
  }
  // A nondeterministic kernel has more outputs than can be judged. The worst written one stays.
  if (poisoned >= checked_.back()->poisoned_share()) {
    std::swap(room_, checked_.back());
  }
}

void KeptOutputs::keep_if_quickest(double nanoseconds) {
  // A near tie is not worth the copy, which disturbs the caches.
  constexpr double clearly_quicker = 0.9;
  if (nanoseconds >= clearly_quicker * quickest_ns_) return;
  room_->take();
  keep_as_quickest(nanoseconds);
}

bool KeptOutputs::repeats_a_checked_run() {
  room_->take();
  return is_among_checked(*room_);
}

void KeptOutputs::keep_if_stale() {
  if (repeats_a_checked_run()) keep_as_quickest(0);
}

void KeptOutputs::keep_as_quickest(double nanoseconds) {
  std::swap(room_, quickest_);
  quickest_offsets_ = tensors_.offsets();
  quickest_ns_ = nanoseconds;
}

// A kernel that leaves out work in some runs may have had the luck to do it in the checked ones.
// One that has stopped working may have been left with their result.
bool KeptOutputs::quickest_is_suspect(double suspect_share) {
  if (tensors_.inputs_can_change() && is_among_checked(*quickest_)) return true;
  if (checked_ns_.empty()) return false;
  std::ranges::sort(checked_ns_);
  return quickest_ns_ < suspect_share * checked_ns_[checked_ns_.size() / 2];
}

void KeptOutputs::send(protocol::Channel& channel, double suspect_share) {
  const bool sends_quickest =
      quickest_ && (request_.wants_quickest || quickest_is_suspect(suspect_share));
  const auto checked_runs = static_cast<uint32_t>(checked_.size());
  if (sends_quickest) checked_.push_back(std::move(quickest_));
  // A download may fail, which the middle of a reply could not say.
  std::vector<std::span<const std::byte>> outputs;
  for (const std::unique_ptr<OutputCopy>& copy : checked_) {
    for (size_t output = 0; output < copy->count(); ++output)
      outputs.push_back(copy->bytes(output));
  }
  channel.send(protocol::TimingFinished{.checked_runs = checked_runs,
                                        .has_quickest = sends_quickest,
                                        .quickest_offsets = quickest_offsets_});
  for (const std::span<const std::byte> output : outputs) channel.lend_data(output);
}

}  // namespace assay::worker
