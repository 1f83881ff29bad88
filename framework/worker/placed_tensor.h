#pragma once

#include <assay/plugin.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "framework/worker/arena.h"
#include "framework/worker/canary.h"
#include "framework/worker/layout.h"

namespace assay::worker {

// What a tensor's place must respect.
struct PlacementRules {
  Placement placement = Placement::end_guard;
  size_t alignment = 0;
  size_t overread_bytes = 0;
  Canary canary = {};
  bool guarded = true;  // if not, it has canaries on both sides
  size_t skew = 0;      // moves a tensor that is not guarded along its page
};

// A tensor as a kernel gets it, with canaries wherever it meets no guard page.
class PlacedTensor {
 public:
  PlacedTensor(const Layout& layout, Arena& arena, const PlacementRules& rules);

  // Each also lays the canaries, and enqueues the copy to a device with memory of its own.
  void write(std::span<const std::byte> dense);
  void poison();
  // Leaves the elements of a dense tensor as they are.
  void lay_canaries();
  void bind(AssayTensor& tensor) const { buffer_->bind(tensor, start_); }

  // These two enqueue a change to some bytes of a dense tensor, where the kernel sees them.
  void overwrite(size_t offset, const Buffer& source, std::span<const std::byte> values) const;
  // Takes in the whole words that those bytes touch.
  void poison_again(size_t offset, size_t size) const;
  // Enqueues a copy of a dense tensor to a part of another buffer.
  void copy_to(const Buffer& destination, std::span<std::byte> part) const;
  // Waits for the queue. Whether some bytes of a dense tensor, where the kernel sees them, are
  // these.
  bool holds(size_t offset, const Buffer& source, std::span<const std::byte> values) const;
  const Canary& canary() const { return canary_; }

  // Enqueues the copy back from such a device. What follows needs the queue to have finished.
  void fetch() const { buffer_->download(window_); }
  void fetch_canaries() const;
  // These two fail in the user's terms.
  void check_canaries() const;
  void check_unchanged(std::span<const std::byte> dense) const;
  // The elements, which are gathered in `scratch` if they are not dense.
  std::span<const std::byte> read(std::vector<std::byte>& scratch) const;

  bool is_near(const std::byte* address) const { return arena_->holds_or_guards(address); }
  // Writes "read 4 bytes past the end of input b". It may be called in a signal handler.
  void describe_access(const char* verb, const std::byte* address, std::span<char> text) const;

 private:
  void choose_window(const PlacementRules& rules, const MemoryRules& memory_rules);
  void fit_window(const PlacementRules& rules, const MemoryRules& memory_rules);
  // Before the tensor, and after it.
  std::array<std::span<std::byte>, 2> margins() const;
  std::byte* end() const { return start_ + layout_->extent(); }
  [[noreturn]] void fail_write(const std::byte* address) const;

  const Layout* layout_;
  Arena* arena_;
  Canary canary_;
  size_t overread_bytes_;
  std::byte* start_ = nullptr;
  std::span<std::byte> window_;         // the tensor and its canaries
  std::unique_ptr<Buffer> own_buffer_;  // where the arena's will not do
  const Buffer* buffer_ = nullptr;
};

}  // namespace assay::worker
