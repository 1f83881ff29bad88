// How the codes of packed weights are laid out, and how a loop gets levels from them.
//
// A panel is 16 columns of the product. A brick is 8 of them, 16 deep, and the two bricks of each
// 16 of the depth follow each other. A brick unpacks to 8 vectors, of which vector 4g + l holds the
// depths 4l to 4l + 3 of each of the columns 4g to 4g + 3: the operand of an SDOT.
//
// A code is split into a plane of low bits and perhaps one of high bits. In a plane that is W bits
// wide, each stored vector holds 8 / W consecutive unpacked ones, the first in its lowest bits.
// Codes of 5 and 6 bits are not in planes: see spread_bricks.h.
#pragma once

#include "neon/gemm/vectors.h"

namespace assay::neon {

inline constexpr int64_t panel_columns = 16;
inline constexpr int64_t brick_depth = 16;

enum class Packing : uint8_t { s2, u2, s3, s4, u4, table4, s5, u5, s6, s8 };
inline constexpr int packing_count = static_cast<int>(Packing::s8) + 1;

struct Planes {
  int low_bits;
  int high_bits;
  bool is_signed;

  constexpr int bits() const { return low_bits + high_bits; }
};

constexpr Planes planes_of(Packing packing) {
  constexpr Planes planes[packing_count] = {
      {2, 0, true},  {2, 0, false}, {2, 1, true},  {4, 0, true}, {4, 0, false},
      {4, 0, false}, {4, 1, true},  {4, 1, false}, {4, 2, true}, {8, 0, true}};
  return planes[static_cast<int>(packing)];
}

// Signed levels are left in the top bits of their bytes, which saves extending their signs.
constexpr int gain_bits_of(Packing packing) {
  const Planes planes = planes_of(packing);
  return planes.is_signed ? 8 - planes.bits() : 0;
}

// Integers of 2, 4 or 8 bits, which need not come from a block format.
constexpr bool holds_plain_integers(Packing packing) {
  return planes_of(packing).high_bits == 0 && packing != Packing::table4;
}

// Returns pick(constant), where constant() is `packing` as a constant expression.
template <typename Pick>
auto with_packing(Packing packing, Pick pick) {
  decltype(pick(std::integral_constant<Packing, Packing::s8>())) picked = {};
  unroll<packing_count>([&](auto index) {
    constexpr auto each = static_cast<Packing>(index());
    if (each == packing) picked = pick(std::integral_constant<Packing, each>());
  });
  return picked;
}

// Loads consecutive vectors, and moves `next` past them.
template <typename T, typename Vector, int Count>
void take_vectors(const T*& next, Vector (&vectors)[Count]) {
  constexpr int at_once = Count < 4 ? Count : 4;
  unroll<Count / at_once>([&](int part) {
    Vector some[at_once];
    load_vectors(next, some);
    neon::advance(next, 16 * at_once / sizeof(T));
    unroll<at_once>([&](int i) { vectors[at_once * part + i] = some[i]; });
  });
}

template <typename Vector, int Count>
void store_vectors(void* target, const Vector (&vectors)[Count]) {
  unroll<Count>([&](int i) { store_vector(static_cast<std::byte*>(target) + 16 * i, vectors[i]); });
}

// Stores four vectors, and moves `next` past them.
template <typename T, typename Vector>
void put_vectors(T*& next, const Vector (&four)[4]) {
  vst1q_u8_x4(reinterpret_cast<uint8_t*>(next),
              (uint8x16x4_t{{uint8x16_t(four[0]), uint8x16_t(four[1]), uint8x16_t(four[2]),
                             uint8x16_t(four[3])}}));
  neon::advance(next, 64 / sizeof(T));
}

// A brick in registers.
template <Packing Kind>
class PlanarBrick {
  static constexpr Planes planes = planes_of(Kind);
  static constexpr int spare_bits = 8 - planes.bits();

 public:
  // Moves `next` past the brick.
  explicit PlanarBrick(const std::byte*& next) {
    take_vectors(next, low_);
    if constexpr (planes.high_bits != 0) take_vectors(next, high_);
  }

  // The levels of one vector, times 2^gain_bits_of(Kind).
  template <int Vector>
  int8x16_t amplified(int8x16_t table) const {
    if constexpr (Kind == Packing::table4) {
      return vqtbl1q_s8(table, at_bottom<Vector>());
    } else if constexpr (!planes.is_signed) {
      return int8x16_t(at_bottom<Vector>());
    } else if constexpr (Vector % (8 / planes.low_bits) == 0) {
      return int8x16_t(on_top<Vector>());
    } else {
      return int8x16_t(on_top<Vector>() & static_cast<uint8_t>(0xFF << spare_bits));
    }
  }

  template <int Vector>
  int8x16_t levels(int8x16_t table) const {
    if constexpr (planes.is_signed) return int8x16_t(on_top<Vector>()) >> spare_bits;
    return amplified<Vector>(table);
  }

 private:
  // A plane that is Bits wide has Bits stored vectors. Other fields may lie below this one.
  template <int Vector, int Bits>
  static uint8x16_t field_on_top(const uint8x16_t (&plane)[Bits]) {
    constexpr int fields = 8 / Bits;
    return plane[Vector / fields] << (8 - Bits * (Vector % fields + 1));
  }

  template <int Vector>
  uint8x16_t on_top() const {
    if constexpr (planes.high_bits == 0) {
      return field_on_top<Vector>(low_);
    } else {
      return vsriq_n_u8(field_on_top<Vector>(high_), field_on_top<Vector>(low_), planes.high_bits);
    }
  }

  template <int Vector>
  uint8x16_t at_bottom() const {
    constexpr int fields = 8 / planes.low_bits;
    if constexpr (planes.high_bits == 0 && Vector % fields == 0) {
      return low_[Vector / fields] & static_cast<uint8_t>(0xFF >> spare_bits);
    } else {
      return on_top<Vector>() >> spare_bits;
    }
  }

  uint8x16_t low_[planes.low_bits];
  uint8x16_t high_[planes.high_bits == 0 ? 1 : planes.high_bits];
};

}  // namespace assay::neon
