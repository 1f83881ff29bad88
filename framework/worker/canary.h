#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "framework/protocol/messages.h"

namespace assay::worker {

// The values round a tensor, in its gaps, and in an output before a run. They repeat every eight
// bytes of address.
class Canary {
 public:
  Canary() = default;

  // Each of a call's tensors has a `salt` of its own, or a kernel that copied one canary onto
  // another would leave no trace. Signs alternate, so that both min and max are misled.
  Canary(const protocol::CanarySpec& spec, bool nan, size_t salt) {
    const uint64_t salt_bits = spec.salt_mask == 0 ? 0 : 1 + salt % spec.salt_mask;
    uint64_t element = (nan ? spec.nan : spec.finite) | salt_bits;
    const uint64_t element_bits = spec.sign == 0 ? 8 : std::bit_width(spec.sign);
    for (uint64_t shift = 0; shift < 64; shift += element_bits) {
      word_ |= element << shift;
      element ^= spec.sign;
    }
  }

  // The eight bytes from an address that is a multiple of eight.
  uint64_t word() const { return word_; }

  void fill(std::byte* first, std::byte* last) const {
    for (; first < last && !word_aligned(first); ++first) *first = at(first);
    for (; last - first >= 8; first += 8) std::memcpy(first, &word_, 8);
    for (; first < last; ++first) *first = at(first);
  }

  // The first byte that is not as it was filled, or null.
  const std::byte* first_damage(const std::byte* first, const std::byte* last) const {
    while (first < last) {
      if (word_aligned(first)) {
        while (last - first > 8 && std::memcmp(first, &word_, 8) == 0) first += 8;
      }
      if (*first != at(first)) return first;
      ++first;
    }
    return nullptr;
  }

  // The last such byte, where there is one.
  const std::byte* last_damage(const std::byte* first, const std::byte* last) const {
    do --last;
    while (last > first && *last == at(last));
    return last;
  }

 private:
  static bool word_aligned(const std::byte* address) {
    return reinterpret_cast<uintptr_t>(address) % 8 == 0;
  }
  std::byte at(const std::byte* address) const {
    return static_cast<std::byte>(word_ >> reinterpret_cast<uintptr_t>(address) % 8 * 8);
  }

  uint64_t word_ = 0;
};

}  // namespace assay::worker
