// The bricks of 5 and 6 bits, which in planes would take more shifts than one pipe keeps up with.
//
// Each stored vector holds one unpacked vector whole, where a mask finds it. The other unpacked
// vectors are spread over the bits that are left.
#pragma once

#include <span>

#include "neon/lowbit/codes.h"

namespace assay::neon {

// Some bits of an unpacked vector, and where they are stored.
struct Field {
  int vector;
  int lowest_bit;
  int bits;
  int stored_vector;
  int stored_bit;
};

// clang-format off
inline constexpr Field s6_fields[] = {
    {0, 0, 6, 0, 2}, {1, 0, 6, 1, 2}, {2, 0, 6, 2, 2},
    {3, 0, 6, 3, 2}, {4, 0, 6, 4, 2}, {5, 0, 6, 5, 2},
    {6, 4, 2, 0, 0}, {6, 2, 2, 1, 0}, {6, 0, 2, 2, 0},
    {7, 4, 2, 3, 0}, {7, 2, 2, 4, 0}, {7, 0, 2, 5, 0}};
inline constexpr Field s5_fields[] = {
    {0, 0, 5, 0, 3}, {1, 0, 5, 1, 3}, {2, 0, 5, 2, 3}, {3, 0, 5, 3, 3}, {4, 0, 5, 4, 3},
    {5, 2, 3, 0, 0}, {5, 0, 2, 3, 0},
    {6, 2, 3, 1, 0}, {6, 0, 2, 4, 0},
    {7, 2, 3, 2, 0}, {7, 1, 1, 4, 2}, {7, 0, 1, 3, 2}};
inline constexpr Field u5_fields[] = {
    {0, 0, 5, 0, 0}, {1, 0, 5, 1, 0}, {2, 0, 5, 2, 0}, {3, 0, 5, 3, 0}, {4, 0, 5, 4, 0},
    {5, 2, 3, 0, 5}, {5, 0, 2, 3, 6},
    {6, 2, 3, 1, 5}, {6, 0, 2, 4, 6},
    {7, 2, 3, 2, 5}, {7, 1, 1, 4, 5}, {7, 0, 1, 3, 5}};
// clang-format on

// Empty for a packing in planes.
constexpr std::span<const Field> fields_of(Packing packing) {
  if (packing == Packing::s6) return s6_fields;
  if (packing == Packing::s5) return s5_fields;
  if (packing == Packing::u5) return u5_fields;
  return {};
}

// It has the members of a PlanarBrick.
template <Packing Kind>
class SpreadBrick {
  static constexpr int bits = planes_of(Kind).bits();
  static constexpr int gain_bits = gain_bits_of(Kind);

 public:
  explicit SpreadBrick(const std::byte*& next) {
    uint8x16_t early[4], late[bits - 4];
    take_vectors(next, early);
    take_vectors(next, late);
    unroll<4>([&](int i) { stored_[i] = early[i]; });
    unroll<bits - 4>([&](int i) { stored_[4 + i] = late[i]; });
  }

  template <int Vector>
  int8x16_t amplified(int8x16_t /*table*/) const {
    if constexpr (Vector < bits) {
      return int8x16_t(stored_[Vector] & static_cast<uint8_t>(((1 << bits) - 1) << gain_bits));
    } else {
      return int8x16_t(gathered<Vector - bits>());
    }
  }

  template <int Vector>
  int8x16_t levels(int8x16_t table) const {
    if constexpr (Vector < bits && gain_bits != 0) {
      return int8x16_t(stored_[Vector]) >> gain_bits;
    } else {
      return amplified<Vector>(table) >> gain_bits;
    }
  }

 private:
  template <int Index>
  uint8x16_t gathered() const {
    const auto& s = stored_;
    if constexpr (Kind == Packing::s6) {
      return vsliq_n_u8(vsliq_n_u8(s[3 * Index + 2] << 2, s[3 * Index + 1], 4), s[3 * Index], 6);
    } else if constexpr (Kind == Packing::s5 && Index < 2) {
      return vsliq_n_u8(s[3 + Index] << 3, s[Index], 5);
    } else if constexpr (Kind == Packing::s5) {
      return vsliq_n_u8(((s[4] << 2) & 16) | ((s[3] << 1) & 8), s[2], 5);
    } else if constexpr (Index < 2) {
      return vsriq_n_u8(s[Index], s[3 + Index], 3) >> 3;
    } else {
      return vsriq_n_u8(s[2], vsriq_n_u8(s[4] << 2, s[3] << 2, 1), 3) >> 3;
    }
  }

  uint8x16_t stored_[bits];
};

template <Packing Kind>
using Brick = std::conditional_t<fields_of(Kind).empty(), PlanarBrick<Kind>, SpreadBrick<Kind>>;

}  // namespace assay::neon
