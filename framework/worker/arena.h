#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>

#include "framework/worker/target.h"

namespace assay::worker {

// Room for one tensor at a time, between guard pages. It is kept from case to case.
class Arena {
 public:
  // An arena's start and size are multiples of this, which no host page or `alignment` exceeds.
  static constexpr size_t granule = 1 << 16;

  explicit Arena(const Target& target) : target_(target) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { clear(); }

  // Loses the contents if it has to grow.
  std::span<std::byte> reserve(size_t size);
  void clear();
  size_t size() const { return memory_.size(); }
  bool holds_or_guards(const std::byte* address) const;

  const Target& target() const { return target_; }
  // The target's buffer for all of the arena.
  const Buffer& buffer();

 private:
  const Target& target_;
  std::span<std::byte> mapping_;
  std::span<std::byte> memory_;
  std::unique_ptr<Buffer> buffer_;
};

// The arenas of a target. A tensor's slot is its index among the inputs and then the outputs.
class Arenas {
 public:
  explicit Arenas(const Target& target) : target_(target) {}

  Arena& at(size_t slot, size_t bank);
  // Gives back the memory of a large case.
  void trim();

 private:
  const Target& target_;
  std::deque<std::deque<Arena>> slots_;
};

inline size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

}  // namespace assay::worker
