#pragma once

#include <assay/dtype_info.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace [[gnu::visibility("default")]] assay {

// In the order of AssayDType, and of the table below. A row needs an enumerator only once code
// names it.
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
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  iq4_nl,
  mxfp4,
  nvfp4,
  f8e4m3,
  f8e5m2,
  u4,
  s4,
  u2,
  s2,
};

namespace dtype_table {

inline constexpr std::array rows = {
    computed_row(float_row<uint32_t>("f32", "float32", {.exponent_bits = 8, .mantissa_bits = 23}),
                 {.npy_kind = 'f',
                  .nan_canary = 0x7FC5A500,
                  .finite_canary = 0x7E5A5A00,
                  .decode = decode_f32,
                  .encode = encode_f32}),
    computed_row(float_row<uint16_t>("f16", "float16", {.exponent_bits = 5, .mantissa_bits = 10}),
                 {.npy_kind = 'f',
                  .nan_canary = 0x7EA0,
                  .finite_canary = 0x7BA0,
                  .decode = decode_f16,
                  .encode = encode_f16}),
    computed_row(float_row<uint16_t>("bf16", "bfloat16", {.exponent_bits = 8, .mantissa_bits = 7}),
                 {.nan_canary = 0x7FC0,
                  .finite_canary = 0x7E40,
                  .decode = decode_bf16,
                  .encode = encode_bf16}),
    integer_row<uint8_t>("u8", "uint8"),
    integer_row<int8_t>("s8", "int8"),
    integer_row<uint16_t>("u16", "uint16"),
    integer_row<int16_t>("s16", "int16"),
    integer_row<uint32_t>("u32", "uint32"),
    integer_row<int32_t>("s32", "int32"),
    integer_row<int64_t>("s64", "int64"),
    boolean_row("bool", "bool_"),
    asymmetric_row<uint8_t>("qasymm8"),
    asymmetric_row<int8_t>("qasymm8_signed"),
    symmetric_row<int8_t>("qsymm8"),
    asymmetric_row<uint16_t>("qasymm16"),
    symmetric_row<int16_t>("qsymm16"),
    block_row("q4_0", {.elements = 32, .bytes = 18}),
    block_row("q4_1", {.elements = 32, .bytes = 20}),
    block_row("q5_0", {.elements = 32, .bytes = 22}),
    block_row("q5_1", {.elements = 32, .bytes = 24}),
    block_row("q8_0", {.elements = 32, .bytes = 34}),
    block_row("q2_k", {.elements = 256, .bytes = 84}),
    block_row("q3_k", {.elements = 256, .bytes = 110}),
    block_row("q4_k", {.elements = 256, .bytes = 144}),
    block_row("q5_k", {.elements = 256, .bytes = 176}),
    block_row("q6_k", {.elements = 256, .bytes = 210}),
    block_row("iq4_nl", {.elements = 32, .bytes = 18}),
    block_row("mxfp4", {.elements = 32, .bytes = 17}),
    block_row("nvfp4", {.elements = 64, .bytes = 36}),
    float_row<uint8_t>("f8e4m3", "float8_e4m3fn",
                       {.exponent_bits = 4, .mantissa_bits = 3, .has_infinities = false}),
    float_row<uint8_t>("f8e5m2", "float8_e5m2", {.exponent_bits = 5, .mantissa_bits = 2}),
    packed_row<4, false>("u4", "uint4"),
    packed_row<4, true>("s4", "int4"),
    packed_row<2, false>("u2", "uint2"),
    packed_row<2, true>("s2", "int2"),
};

}  // namespace dtype_table

inline constexpr int dtype_count = static_cast<int>(dtype_table::rows.size());

const DTypeInfo& info_of(DType dtype);

// A range-for gives its members in the table's order.
class DTypeSet {
 public:
  class Iterator {
   public:
    using value_type = DType;
    using difference_type = std::ptrdiff_t;

    constexpr Iterator() = default;
    constexpr explicit Iterator(uint64_t remaining) : remaining_(remaining) {}
    constexpr DType operator*() const { return static_cast<DType>(std::countr_zero(remaining_)); }
    constexpr Iterator& operator++() {
      remaining_ &= remaining_ - 1;
      return *this;
    }
    constexpr Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    constexpr bool operator==(const Iterator&) const = default;

   private:
    uint64_t remaining_ = 0;
  };

  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> members) {
    for (const DType member : members) bits_ |= uint64_t{1} << static_cast<int>(member);
  }
  static constexpr DTypeSet all() {
    DTypeSet set;
    set.bits_ = ~uint64_t{0} >> (capacity - dtype_count);
    return set;
  }
  // The dtypes whose bits are set, as in AssayKernel.dtypes. Bits of no dtype are dropped, and 0
  // gives the empty set.
  static constexpr DTypeSet from_mask(uint64_t mask) {
    DTypeSet set;
    set.bits_ = mask & all().bits_;
    return set;
  }
  static consteval DTypeSet of_kind(DTypeKind kind) {
    DTypeSet set;
    for (size_t row = 0; row < dtype_table::rows.size(); ++row) {
      if (dtype_table::rows[row].kind == kind) set.bits_ |= uint64_t{1} << row;
    }
    return set;
  }

  constexpr bool contains(DType dtype) const { return (bits_ >> static_cast<int>(dtype)) & 1U; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr size_t size() const { return static_cast<size_t>(std::popcount(bits_)); }
  constexpr Iterator begin() const { return Iterator(bits_); }
  static constexpr Iterator end() { return {}; }

  constexpr bool operator==(const DTypeSet&) const = default;
  friend constexpr DTypeSet operator+(DTypeSet left, DTypeSet right) {
    left.bits_ |= right.bits_;
    return left;
  }
  friend constexpr DTypeSet operator&(DTypeSet left, DTypeSet right) {
    left.bits_ &= right.bits_;
    return left;
  }

 private:
  static constexpr int capacity = 64;
  static_assert(dtype_count <= capacity);

  uint64_t bits_ = 0;
};

// The floats that ops compute in. A storage float is apart, so that its row changes no op that
// does not ask for it.
inline constexpr DTypeSet float_dtypes = DTypeSet::of_kind(DTypeKind::floating);
inline constexpr DTypeSet storage_float_dtypes = DTypeSet::of_kind(DTypeKind::storage_float);
// The integers of whole bytes. The packed ones are apart likewise.
inline constexpr DTypeSet integer_dtypes = DTypeSet::of_kind(DTypeKind::integer);
inline constexpr DTypeSet packed_dtypes = DTypeSet::of_kind(DTypeKind::packed);
inline constexpr DTypeSet block_dtypes = DTypeSet::of_kind(DTypeKind::block);
inline constexpr DTypeSet quantized_dtypes = DTypeSet::of_kind(DTypeKind::quantized);
inline constexpr DTypeSet q8_dtypes{DType::qasymm8, DType::qasymm8_signed};
// What a complete backend covers of an op that only moves elements.
inline constexpr DTypeSet core_dtypes =
    float_dtypes + integer_dtypes + quantized_dtypes + DTypeSet{DType::boolean};
inline constexpr DTypeSet all_dtypes = DTypeSet::all();

// A float of either kind.
constexpr bool is_float(DType dtype) {
  constexpr DTypeSet floats = float_dtypes + storage_float_dtypes;
  return floats.contains(dtype);
}
// An integer, packed or not.
constexpr bool is_integer(DType dtype) { return (integer_dtypes + packed_dtypes).contains(dtype); }
constexpr bool is_packed(DType dtype) { return packed_dtypes.contains(dtype); }
constexpr bool is_block(DType dtype) { return block_dtypes.contains(dtype); }
constexpr bool is_quantized(DType dtype) { return quantized_dtypes.contains(dtype); }

std::string_view name_of(DType dtype);
// Takes any letter case and NumPy's names. Throws InputError, with the nearest valid name.
DType parse_dtype(std::string_view name);
// In bytes. Only for a dtype whose block is one element: DTypeInfo::bytes_for serves any.
size_t element_size(DType dtype);
// For any dtype but a block format.
int element_bits(DType dtype);
IntegerRange integer_range(DType dtype);
FloatFormat float_format(DType dtype);

// Rounds once to a float dtype: to nearest, ties to even, overflowing to infinity. A dtype without
// infinities saturates.
double round_to(DType dtype, double value);

}  // namespace assay
