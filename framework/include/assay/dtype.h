#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace [[gnu::visibility("default")]] assay {

// In the order of AssayDType.
enum class DType : uint8_t {
  f32,
  f16,
  bf16,
  u8,
  s8,
  u16,
  s16,
  u32,
  s32,
  s64,
  boolean,
  qasymm8,
  qasymm8_signed,
  qsymm8,
  qasymm16,
  qsymm16,
};
inline constexpr int dtype_count = 16;

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> members) {
    for (const DType member : members) bits_ |= 1U << static_cast<int>(member);
  }
  constexpr bool contains(DType dtype) const { return (bits_ >> static_cast<int>(dtype)) & 1U; }
  constexpr bool empty() const { return bits_ == 0; }
  friend constexpr DTypeSet operator+(DTypeSet left, DTypeSet right) {
    left.bits_ |= right.bits_;
    return left;
  }

 private:
  uint32_t bits_ = 0;
};

inline constexpr DTypeSet float_dtypes{DType::f32, DType::f16, DType::bf16};
inline constexpr DTypeSet integer_dtypes{DType::u8,  DType::s8,  DType::u16, DType::s16,
                                         DType::u32, DType::s32, DType::s64};
inline constexpr DTypeSet q8_dtypes{DType::qasymm8, DType::qasymm8_signed};
inline constexpr DTypeSet quantized_dtypes =
    q8_dtypes + DTypeSet{DType::qsymm8, DType::qasymm16, DType::qsymm16};
inline constexpr DTypeSet all_dtypes =
    float_dtypes + integer_dtypes + quantized_dtypes + DTypeSet{DType::boolean};

constexpr bool is_float(DType dtype) { return float_dtypes.contains(dtype); }
constexpr bool is_integer(DType dtype) { return integer_dtypes.contains(dtype); }
constexpr bool is_quantized(DType dtype) { return quantized_dtypes.contains(dtype); }

std::string_view name_of(DType dtype);
// Takes any letter case and NumPy's names. Throws InputError, with the nearest valid name.
DType parse_dtype(std::string_view name);
size_t element_size(DType dtype);

// The range of stored values of a dtype that is not a float.
struct IntegerRange {
  int64_t min;
  int64_t max;
};
IntegerRange integer_range(DType dtype);

struct FloatFormat {
  int precision;  // significant bits, the hidden one included
  double unit;    // the unit roundoff, 2^-precision
  double min_normal;
  double max;
};
FloatFormat float_format(DType dtype);

// Rounds once to a float dtype: to nearest, ties to even, overflowing to infinity.
double round_to(DType dtype, double value);

}  // namespace assay
