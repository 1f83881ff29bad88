// Copies, fills and vectors that care only for an element's size.
#pragma once

#include <cstddef>
#include <type_traits>

#include "neon/vector/lanes.h"

namespace assay::neon {

template <typename Vector>
[[gnu::always_inline]] inline Vector load_vector(const void* source) {
  Vector x;
  std::memcpy(&x, source, sizeof x);
  return x;
}
template <typename Vector>
[[gnu::always_inline]] inline void store_vector(void* target, Vector x) {
  // GCC neither pairs nor indexes the store that a memcpy of 16 bytes becomes.
  if constexpr (sizeof x == 16) {
    vst1q_u8(static_cast<uint8_t*>(target), __builtin_bit_cast(uint8x16_t, x));
  } else {
    std::memcpy(target, &x, sizeof x);
  }
}

// The same bits as another vector type.
template <typename To, typename From>
[[gnu::always_inline]] inline To as(From x) {
  return __builtin_bit_cast(To, x);
}

// Each byte's own index.
[[gnu::always_inline]] inline uint8x16_t byte_places() {
  return uint8x16_t{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}

// For lanes of any type. A NaN wins.
template <typename Vector>
[[gnu::always_inline]] inline Vector lane_max(Vector a, Vector b) {
  if constexpr (std::is_same_v<Vector, float32x4_t>) return vmaxq_f32(a, b);
  return a > b ? a : b;
}
template <typename Vector>
[[gnu::always_inline]] inline Vector lane_min(Vector a, Vector b) {
  if constexpr (std::is_same_v<Vector, float32x4_t>) return vminq_f32(a, b);
  return a < b ? a : b;
}

// One element in every lane.
[[gnu::always_inline]] inline uint8x16_t repeat_element(const void* element, int64_t bytes) {
  if (bytes == 1) return vdupq_n_u8(load_vector<uint8_t>(element));
  if (bytes == 2) return as<uint8x16_t>(vdupq_n_u16(load_vector<uint16_t>(element)));
  if (bytes == 4) return as<uint8x16_t>(vdupq_n_u32(load_vector<uint32_t>(element)));
  return as<uint8x16_t>(vdupq_n_u64(load_vector<uint64_t>(element)));
}

// Repeats a pattern of whole elements.
[[gnu::always_inline]] inline void fill_bytes(std::byte* target, uint8x16_t pattern,
                                              int64_t count) {
  for (; count >= 64; count -= 64, target += 64) {
    store_vector(target, pattern), store_vector(target + 16, pattern);
    store_vector(target + 32, pattern), store_vector(target + 48, pattern);
  }
  for (; count >= 16; count -= 16, target += 16) store_vector(target, pattern);
  if (count != 0) store_bytes(target, pattern, count);
}

// Copies between one and two Parts, as a first and a last that may overlap.
template <typename Part>
[[gnu::always_inline]] inline void copy_ends(std::byte* target, const std::byte* source,
                                             int64_t count) {
  const auto first = load_vector<Part>(source);
  const auto last = load_vector<Part>(source + count - sizeof(Part));
  store_vector(target, first);
  store_vector(target + count - sizeof(Part), last);
}

// Copies at least 64 bytes, that many at a time. The last may overlap those before them.
[[gnu::always_inline]] inline void copy_lines(std::byte* target, const std::byte* source,
                                              int64_t count) {
  auto* to = reinterpret_cast<uint8_t*>(target);
  const auto* from = reinterpret_cast<const uint8_t*>(source);
  const uint8_t* const last = from + count - 64;
  vst1q_u8_x4(to + count - 64, vld1q_u8_x4(last));
  for (; from < last; from += 64, to += 64) {
    vst1q_u8_x4(to, vld1q_u8_x4(from));
    asm("" : "+r"(from), "+r"(to));  // or else the compiler may call memcpy
  }
}

// Calls use(copy), where copy(target, source) moves `count` > 0 bytes. The choice of method is thus
// made once for many rows. The C library's memcpy is tuned for each core, so long rows go there.
template <typename Use>
[[gnu::always_inline]] inline void with_row_copy(int64_t count, Use use) {
  const auto use_ends = [&]<typename Part>(Part) {
    use([count](std::byte* to, const std::byte* from) { copy_ends<Part>(to, from, count); });
  };
  constexpr int64_t longest_own_row = 1024;
  if (count > longest_own_row) {
    use([count](std::byte* to, const std::byte* from) { std::memcpy(to, from, count); });
  } else if (count >= 64) {
    use([count](std::byte* to, const std::byte* from) { copy_lines(to, from, count); });
  } else if (count > 32) {
    use([count](std::byte* to, const std::byte* from) {
      copy_ends<uint8x16_t>(to, from, 32);
      copy_ends<uint8x16_t>(to + count - 32, from + count - 32, 32);
    });
  } else if (count >= 16) {
    use_ends(uint8x16_t{});
  } else if (count >= 8) {
    use_ends(uint64_t{});
  } else if (count >= 4) {
    use_ends(uint32_t{});
  } else {
    count >= 2 ? use_ends(uint16_t{}) : use_ends(uint8_t{});
  }
}

// Returns use(T{}) for the unsigned integer T of that size.
template <typename Use>
auto with_element_type(int64_t bytes, Use use) {
  if (bytes == 1) return use(uint8_t{});
  if (bytes == 2) return use(uint16_t{});
  return bytes == 4 ? use(uint32_t{}) : use(uint64_t{});
}

constexpr bool is_element_size(int64_t bytes) {
  return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

}  // namespace assay::neon
