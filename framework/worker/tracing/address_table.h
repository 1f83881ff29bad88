#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace assay::worker {

// An entry for each address of code, which any thread finds again without a lock or a write. It
// allocates nothing, and as a global it takes no memory until it is used.
template <typename Entry, int slot_bits>
class AddressTable {
 public:
  // Null if the address is new and the table is full.
  Entry* find_or_add(uintptr_t address) {
    Slot& slot = slot_for(address);
    if (slot.address.load(std::memory_order_relaxed) == address) return &slot.entry;
    return add(address);
  }

  // Calls `visit(address, entry)` for each entry, which it must leave as a new one, and empties the
  // table.
  template <typename Visit>
  void drain(Visit visit) {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < used_count_; ++i) visit(used_[i]->address.exchange(0), used_[i]->entry);
    used_count_ = 0;
  }

 private:
  static constexpr size_t slot_count = size_t{1} << slot_bits;

  struct Slot {
    std::atomic<uintptr_t> address = 0;
    [[no_unique_address]] Entry entry = {};
  };

  // The address's own, or else a free one.
  Slot& slot_for(uintptr_t address) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    for (size_t at = (address * golden_ratio) >> (64 - slot_bits);; at = (at + 1) % slot_count) {
      const uintptr_t holder = slots_[at].address.load(std::memory_order_relaxed);
      if (holder == address || holder == 0) return slots_[at];
    }
  }

  [[gnu::noinline]] Entry* add(uintptr_t address) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slot_for(address);
    if (slot.address == address) return &slot.entry;
    if (used_count_ == used_.size()) return nullptr;
    slot.address = address;
    used_[used_count_++] = &slot;
    return &slot.entry;
  }

  std::array<Slot, slot_count> slots_ = {};
  std::array<Slot*, slot_count / 2> used_ = {};
  size_t used_count_ = 0;
  std::mutex mutex_;
};

}  // namespace assay::worker
