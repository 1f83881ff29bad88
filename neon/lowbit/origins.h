// Integer sums that need neither clearing nor converting, both of which keep the vector pipes busy.
//
// A sum starts as the bits of the float 1.5 * 2^(23 - gain), its origin. Adding an integer n below
// 2^22 in size to those bits adds exactly n / 2^gain to that float, so subtracting the origin gives
// the product without its gain. A step's product is at most 32 * 127 * 128.
#pragma once

#include <array>

#include "neon/gemm/vectors.h"

namespace assay::neon {

inline constexpr int most_gain_bits = 6;

// Two vectors of it for each gain, which one instruction loads.
alignas(64) inline constexpr auto origin_table = [] {
  std::array<std::array<float, 8>, most_gain_bits + 1> table = {};
  for (int gain = 0; gain <= most_gain_bits; ++gain) table[gain].fill(0x1.8p23F / (1 << gain));
  return table;
}();

class Origin {
 public:
  explicit Origin(int gain_bits)
      : vectors_(origin_table[gain_bits].data()), value_(in_register(load4(vectors_))) {}

  template <int Count>
  void start(int32x4_t (&sums)[Count]) const {
    static_assert(Count == 4 || Count == 8);
    start_pair(sums[0], sums[1]);
    start_pair(sums[2], sums[3]);
    if constexpr (Count == 8) {
      start_pair(sums[4], sums[5]);
      start_pair(sums[6], sums[7]);
    }
  }
  float32x4_t value_of(int32x4_t sum) const { return float32x4_t(sum) - value_; }

 private:
  // Given an intrinsic, GCC 12 loads only once, or into other registers, and then copies them.
  void start_pair(int32x4_t& first, int32x4_t& second) const {
    int32x4_t a, b;
    asm volatile("ldp %q0, %q1, [%2]" : "=w"(a), "=w"(b) : "r"(vectors_));
    first = a, second = b;
  }

  const float* vectors_;
  float32x4_t value_;
};

}  // namespace assay::neon
