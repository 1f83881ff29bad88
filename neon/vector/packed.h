// Integers of 2 or 4 bits, low bits first, to and from bytes.
#pragma once

#include "neon/kernel.h"

namespace assay::neon {

inline constexpr uint64_t packed_integer_dtypes = dtypes(ASSAY_U4, ASSAY_S4, ASSAY_U2, ASSAY_S2);

inline bool is_packed(const Tensor& tensor) {
  return (dtypes(tensor.dtype()) & packed_integer_dtypes) != 0;
}

// Of a dtype that is packed, or has one byte.
struct SmallInteger {
  explicit SmallInteger(AssayDType dtype);

  int lowest() const { return is_signed ? -(1 << (bits - 1)) : 0; }
  int highest() const { return lowest() + (1 << bits) - 1; }

  // The elements from `first` on, which may start inside a byte. Those of a u8 wrap.
  void unpack(const std::byte* data, int64_t first, int64_t count, int8_t* values) const;
  // For a packed dtype. Keeps the low bits of each value, and clears the rest of the last byte.
  void pack(const int8_t* values, int64_t count, std::byte* data) const;

  int bits;
  bool is_signed;
};

}  // namespace assay::neon
