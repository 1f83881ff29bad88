// Integer sums that need neither clearing nor converting, both of which keep the vector pipes busy.
//
// A sum starts as the bits of the float 1.5 * 2^(23 - gain), its origin. Adding an integer n below
// 2^22 in size to those bits adds exactly n / 2^gain to that float, so subtracting the origin gives
// the product without its gain. A step's product is at most 32 * 127 * 128.
#pragma once

#include <array>

#include "neon/gemm/vectors.h"
#include "neon/vector/consecutive.h"

namespace assay::neon {

inline constexpr int most_gain_bits = 6;

// Four vectors of it for each gain, which one instruction loads.
alignas(64) inline constexpr auto origin_table = [] {
  std::array<std::array<float, 16>, most_gain_bits + 1> table = {};
  for (int gain = 0; gain <= most_gain_bits; ++gain) table[gain].fill(0x1.8p23F / (1 << gain));
  return table;
}();

class Origin {
 public:
  explicit Origin(int gain_bits)
      : vectors_(reinterpret_cast<const std::byte*>(origin_table[gain_bits].data())),
        value_(in_register(load4(origin_table[gain_bits].data()))) {}

  template <int Count>
  [[gnu::flatten]] void start(int32x4_t (&sums)[Count]) {
    const std::byte* vectors = vectors_;
    unroll<Count / 4>([&](auto part) {
      int32x4_t four[4];
      take_into<sum_register + 4 * part>(vectors, 0, four);
      unroll<4>([&](int i) { sums[4 * part + i] = four[i]; });
    });
    vectors_ = vectors;
  }
  void start_by_copying(int32x4_t (&sums)[4]) {
    int32x4_t two[2];
    take_into<sum_register>(vectors_, 0, two);
    sums[0] = two[0], sums[1] = two[1];
    sums[2] = sums[3] = int32x4_t(value_);
  }
  // Or GCC 12 lets them wander from register to register.
  template <int Count>
  [[gnu::flatten]] static void hold(int32x4_t (&sums)[Count]) {
    unroll<Count / 2>(
        [&](auto i) { RegistersFrom<sum_register + 2 * i>::hold(sums[2 * i], sums[2 * i + 1]); });
  }
  float32x4_t value_of(int32x4_t sum) const { return float32x4_t(sum) - value_; }

 private:
  static constexpr int sum_register = 24;

  const std::byte* vectors_;
  float32x4_t value_;
};

}  // namespace assay::neon
