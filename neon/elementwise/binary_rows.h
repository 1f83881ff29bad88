// The inner loops of binary ops.
#pragma once

#include "neon/vector/quartet.h"

namespace assay::neon {

// A run of elements, or one element that stands for all.
struct Operand {
  const std::byte* data;
  bool repeated;
};

using BinaryRow = void (*)(Operand a, Operand b, std::byte* y, int64_t count);

// Reads an operand a vector at a time. A repeated one is read from a buffer that it never leaves,
// so that one loop serves every kind of broadcasting.
template <int64_t StepBytes>
class Cursor {
 public:
  [[gnu::always_inline]] Cursor(Operand operand, int64_t element_bytes, std::byte* buffer)
      : next_(operand.repeated ? buffer : operand.data), moving_(operand.repeated ? 0 : -1) {
    if (operand.repeated)
      fill_bytes(buffer, repeat_element(operand.data, element_bytes), StepBytes);
  }

  template <typename Vector = uint8x16_t>
  [[gnu::always_inline]] Vector load(int vectors_ahead = 0) const {
    return load_vector<Vector>(next_ + 16 * vectors_ahead);
  }
  [[gnu::always_inline]] uint8x16_t load_up_to(int64_t bytes) const {
    return bytes >= 16 ? load() : load_bytes(next_, bytes);
  }
  template <int First, typename Vector, int Count>
  [[gnu::always_inline]] void take(Vector (&vectors)[Count]) {
    take_into<First>(next_, sizeof(vectors) & moving_, vectors);
  }
  [[gnu::always_inline]] void advance(int64_t bytes) { next_ += bytes & moving_; }

 private:
  const std::byte* next_;
  int64_t moving_;
};

// Maps as many vectors as there are indices.
template <typename Vector, int64_t StepBytes, typename Lanes, int... Index>
[[gnu::always_inline]] inline void map_step(Cursor<StepBytes>& left, Cursor<StepBytes>& right,
                                            std::byte*& y, Lanes lanes,
                                            std::integer_sequence<int, Index...>) {
  Vector a[sizeof...(Index)], b[sizeof...(Index)];
  left.template take<0>(a);
  right.template take<4>(b);
  const Vector results[] = {lanes(a[Index], b[Index])...};
  put_from<0>(y, sizeof(results), results);
}

// y = lanes(a, b), where all three have the type Vector.
template <typename Vector, int Unroll = 4, typename Lanes>
[[gnu::always_inline]] inline void map_pairs(Operand a, Operand b, std::byte* y, int64_t count,
                                             Lanes lanes) {
  constexpr int64_t element_bytes = sizeof(Vector{}[0]), step = 16 * Unroll;
  std::byte buffers[2][step];
  Cursor<step> left(a, element_bytes, buffers[0]), right(b, element_bytes, buffers[1]);
  const int64_t bytes = count * element_bytes;
  const std::byte* const steps_end = y + (bytes & -step);
  const std::byte* const vectors_end = y + (bytes & -16);
  order_memory();
  while (y != steps_end)
    map_step<Vector>(left, right, y, lanes, std::make_integer_sequence<int, Unroll>());
  if constexpr (Unroll > 1) {
    while (y != vectors_end)
      map_step<Vector>(left, right, y, lanes, std::integer_sequence<int, 0>());
  }
  order_memory();
  if (const int64_t rest = bytes & 15) {
    const Vector result =
        lanes(as<Vector>(left.load_up_to(rest)), as<Vector>(right.load_up_to(rest)));
    store_bytes(y, as<uint8x16_t>(result), rest);
  }
}

template <typename Vector, int Unroll = 4, typename Lanes>
constexpr BinaryRow arithmetic(Lanes /*lanes*/) {
  return [](Operand a, Operand b, std::byte* y, int64_t count) {
    map_pairs<Vector, Unroll>(a, b, y, count, Lanes{});
  };
}

// `lanes` compares 32-bit lanes, and each mask becomes a bool.
template <typename Vector, typename Lanes>
constexpr BinaryRow comparison(Lanes /*lanes*/) {
  return [](Operand a, Operand b, std::byte* y, int64_t count) {
    std::byte buffers[2][64];
    Cursor<64> left(a, 4, buffers[0]), right(b, 4, buffers[1]);
    const auto pack = [](auto... masks) {
      const uint16x8_t halves[] = {as<uint16x8_t>(masks)...};
      return vuzp1q_u8(as<uint8x16_t>(vuzp1q_u16(halves[0], halves[1])),
                       as<uint8x16_t>(vuzp1q_u16(halves[2], halves[3]))) &
             1;
    };
    for (; count >= 16; count -= 16, y += 16, left.advance(64), right.advance(64)) {
      const auto test = [&](int i) { return Lanes{}(left.load<Vector>(i), right.load<Vector>(i)); };
      store_vector(y, pack(test(0), test(1), test(2), test(3)));
    }
    for (; count > 0; count -= 4, y += 4, left.advance(16), right.advance(16)) {
      const auto mask =
          Lanes{}(as<Vector>(left.load_up_to(4 * count)), as<Vector>(right.load_up_to(4 * count)));
      store_bytes(y, pack(mask, mask, mask, mask), count < 4 ? count : 4);
    }
  };
}

// The same for s64.
template <typename Lanes>
constexpr BinaryRow wide_comparison(Lanes /*lanes*/) {
  return [](Operand a, Operand b, std::byte* y, int64_t count) {
    std::byte buffers[2][64];
    Cursor<64> left(a, 8, buffers[0]), right(b, 8, buffers[1]);
    const auto pack = [](auto... masks) {
      const uint32x4_t words[] = {as<uint32x4_t>(masks)...};
      const uint16x8_t halves = vuzp1q_u16(as<uint16x8_t>(vuzp1q_u32(words[0], words[1])),
                                           as<uint16x8_t>(vuzp1q_u32(words[2], words[3])));
      return vmovn_u16(halves) & 1;
    };
    for (; count >= 8; count -= 8, y += 8, left.advance(64), right.advance(64)) {
      const auto test = [&](int i) {
        return Lanes{}(left.load<int64x2_t>(i), right.load<int64x2_t>(i));
      };
      store_vector(y, pack(test(0), test(1), test(2), test(3)));
    }
    for (; count > 0; count -= 2, y += 2, left.advance(16), right.advance(16)) {
      const auto mask = Lanes{}(as<int64x2_t>(left.load_up_to(8 * count)),
                                as<int64x2_t>(right.load_up_to(8 * count)));
      const uint8x8_t bools = pack(mask, mask, mask, mask);
      store_bytes(y, vcombine_u8(bools, bools), count < 2 ? count : 2);
    }
  };
}

// Rows in f16 arithmetic, for the ops whose result that leaves the same. They need the fp16
// extension.
struct HalfRows {
  BinaryRow add, sub, mul, div, min, max, prelu;
};
HalfRows half_rows();

}  // namespace assay::neon
