#include "framework/worker/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// Wide enough that a stray access a row or a plane away is still blamed on the right tensor.
constexpr size_t guard_bytes = 4 << 20;

}  // namespace

std::span<std::byte> Arena::reserve(size_t size) {
  if (size <= memory_.size()) return memory_;
  clear();
  size = round_up(size, std::max(granule, target_.memory_rules().page_bytes));
  const size_t mapped = size + 2 * guard_bytes;
  void* address = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address != MAP_FAILED) {
    mapping_ = {static_cast<std::byte*>(address), mapped};
    const auto inside =
        mapping_.subspan(guard_bytes - reinterpret_cast<uintptr_t>(address) % granule, size);
    madvise(inside.data(), size, MADV_HUGEPAGE);
    if (mprotect(inside.data(), size, PROT_READ | PROT_WRITE) == 0) return memory_ = inside;
  }
  decline("the worker's machine has no room for a tensor of " + std::to_string(size) + " bytes");
}

void Arena::clear() {
  buffer_.reset();
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  mapping_ = memory_ = {};
}

bool Arena::holds_or_guards(const std::byte* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mapping_.data()) <
         mapping_.size();
}

const Buffer& Arena::buffer() {
  if (!buffer_) buffer_ = target_.buffer_for(memory_);
  return *buffer_;
}

Arena& Arenas::at(size_t slot, size_t bank) {
  while (slots_.size() <= slot) slots_.emplace_back();
  while (slots_[slot].size() <= bank) slots_[slot].emplace_back(target_);
  return slots_[slot][bank];
}

void Arenas::trim() {
  constexpr size_t largest_kept = 8 << 20;
  constexpr size_t banks_kept = 2;
  // On a device with large pages even a tiny tensor takes megabytes.
  constexpr size_t slots_kept = 32;
  while (slots_.size() > slots_kept) slots_.pop_back();
  for (std::deque<Arena>& banks : slots_) {
    while (banks.size() > banks_kept) banks.pop_back();
    for (Arena& arena : banks) {
      if (arena.size() > largest_kept) arena.clear();
    }
  }
}

}  // namespace assay::worker
