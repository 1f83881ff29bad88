#include "framework/worker/targets/cuda_busy_stream.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "framework/worker/arena.h"
#include "framework/worker/targets/cuda_gate.h"

namespace assay::worker::cuda {
namespace {

// The end of a tensor, which is the last to be written, and where it is saved meanwhile.
struct Part {
  Address address;
  size_t bytes;
  bool is_output;
  size_t saved_at;
};

std::vector<Part> parts_of(std::span<const QueuedTensor> tensors) {
  constexpr size_t longest_part = 1 << 20;
  constexpr size_t alignment = 256;
  std::vector<Part> parts;
  size_t saved_at = 0;
  for (const QueuedTensor& tensor : tensors) {
    const size_t bytes = std::min(tensor.bytes, longest_part);
    if (bytes == 0) continue;
    const Address end = std::bit_cast<Address>(tensor.data) + tensor.bytes;
    parts.push_back({end - bytes, bytes, tensor.is_output, saved_at});
    saved_at += round_up(bytes, alignment);
  }
  return parts;
}

}  // namespace

// Each try costs a kernel that always waits the gate's whole timeout.
bool BusyStream::is_worth_trying() {
  constexpr int habitual_waits = 3;
  constexpr int runs_for_a_try = 16;
  return waits_in_a_row_ < habitual_waits || ++runs_skipped_ % runs_for_a_try == 0;
}

void BusyStream::run(std::span<const QueuedTensor> tensors, const std::function<void()>& enqueue) {
  const std::vector<Part> parts = parts_of(tensors);
  if (parts.empty() || !is_worth_trying()) return enqueue();
  const size_t needed = parts.back().saved_at + parts.back().bytes;
  if (!saved_ || saved_->size() < needed) saved_.emplace(std::bit_ceil(needed));
  const auto save = [&](const Part& part) {
    copy(saved_->start() + part.saved_at, part.address, part.bytes, stream_);
  };
  const auto restore = [&](const Part& part) {
    copy(part.address, saved_->start() + part.saved_at, part.bytes, stream_);
  };

  for (const Part& part : parts) {
    save(part);
    if (!part.is_output) fill_bytes(part.address, 0, part.bytes, stream_);
  }
  wait_for_context();
  Gate gate(stream_, std::chrono::milliseconds(20));
  std::ranges::for_each(parts, restore);
  enqueue();
  for (const Part& part : parts) {
    if (part.is_output) save(part);
  }
  const bool has_held = gate.open();
  wait_for_context();

  waits_in_a_row_ = has_held ? 0 : waits_in_a_row_ + 1;
  // A kernel that waits for the whole device has left nothing behind, whatever stream it used.
  if (!has_held) return enqueue();
  for (const Part& part : parts) {
    if (part.is_output) restore(part);
  }
}

}  // namespace assay::worker::cuda
