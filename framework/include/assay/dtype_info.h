// What a row of dtype.h's table holds, and how each kind of row is made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace [[gnu::visibility("default")]] assay {

enum class DTypeKind : uint8_t {
  floating,       // a float that ops compute in
  storage_float,  // a float that ops only convert and move, unless they name it
  integer,
  boolean,
  quantized,  // an integer, with a scale and a zero point that the tensor gives
  packed,     // an integer of fewer than 8 bits; the first in a byte has its low bits
  block,      // codes that share scales, in one of GGUF's formats; its elements can only be read
};

// The range of stored values of a dtype that is not a float.
struct IntegerRange {
  int64_t min;
  int64_t max;
};

struct FloatFormat {
  int precision;  // significant bits, the hidden one included
  double unit;    // the unit roundoff, 2^-precision
  double min_normal;
  double max;
};

// A sign, a biased exponent and a mantissa, with subnormals, as in IEEE 754.
struct FloatLayout {
  int exponent_bits = 0;
  int mantissa_bits = 0;
  // Without them the top exponent holds numbers, but for one NaN whose bits are all set.
  bool has_infinities = true;

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + mantissa_bits); }
  constexpr uint64_t mantissa_mask() const { return (uint64_t{1} << mantissa_bits) - 1; }
  constexpr uint64_t exponent_mask() const { return sign_bit() - 1 - mantissa_mask(); }
  // The bits of the largest finite value.
  constexpr uint64_t max_bits() const {
    return has_infinities ? exponent_mask() - 1 : sign_bit() - 2;
  }
  // The bits of a quiet NaN.
  constexpr uint64_t nan_bits() const {
    const uint64_t quiet_bit = uint64_t{1} << (mantissa_bits - 1);
    return exponent_mask() | (has_infinities ? quiet_bit : mantissa_mask());
  }
};

// The bits of one element of the values that surround a tensor. A dtype that is no float has no
// sign, and gives a byte that is repeated.
struct CanaryBits {
  uint64_t nan = 0xA0;
  uint64_t finite = 0x60;
  uint64_t sign = 0;
  // The bits that may be set as well, to tell one tensor's canary from another's.
  uint64_t salt_mask = 31;
};

struct DTypeInfo {
  // Each takes the start of a tensor's bytes, and the flat index of an element.
  using Decode = double(const std::byte* data, int64_t index, const DTypeInfo& info);
  using Encode = void(std::byte* data, int64_t index, double value, const DTypeInfo& info);
  using Load = int64_t(const std::byte* data, int64_t index);
  using Store = void(std::byte* data, int64_t index, int64_t bits);

  std::string_view name;
  std::string_view numpy_name = {};  // empty if it has none
  char npy_kind = 0;                 // its type's letter in a .npy file, or 0 if it has none
  DTypeKind kind = DTypeKind::integer;
  bool symmetric = false;  // quantized, with a zero point of 0

  // A block is the fewest elements that fill whole bytes and can be decoded alone.
  int block_elements = 1;
  int block_bytes = 0;

  IntegerRange range = {};  // zeros for a float
  FloatLayout layout = {};  // only for a float
  FloatFormat format = {};  // only for a float
  CanaryBits canary = {};

  Decode* decode = nullptr;  // as Tensor::stored
  Encode* encode = nullptr;  // as Tensor::set_stored
  Load* load = nullptr;      // as Tensor::integer
  Store* store = nullptr;    // as Tensor::set_integer

  // A last block that is partly used counts whole.
  constexpr size_t bytes_for(int64_t elements) const {
    const int64_t blocks = (elements + block_elements - 1) / block_elements;
    return static_cast<size_t>(blocks) * static_cast<size_t>(block_bytes);
  }
};

// For the table alone. Reach its rows by info_of.
namespace dtype_table {

// The library defines these, and the template for each type that a row is stored as.
template <typename Stored>
struct IntegerCodec {
  static DTypeInfo::Decode decode;
  static DTypeInfo::Encode encode;
  static DTypeInfo::Load load;
  static DTypeInfo::Store store;
};
template <int width, bool is_signed>
struct PackedCodec {
  static DTypeInfo::Decode decode;
  static DTypeInfo::Encode encode;
  static DTypeInfo::Load load;
  static DTypeInfo::Store store;
};
DTypeInfo::Decode decode_by_layout, decode_f32, decode_f16, decode_bf16, decode_in_block;
DTypeInfo::Encode encode_by_layout, encode_f32, encode_f16, encode_bf16, encode_in_block;
DTypeInfo::Load load_in_block;
DTypeInfo::Store store_in_block;

template <typename Stored>
constexpr DTypeInfo integer_row(std::string_view name, std::string_view numpy_name) {
  using Limits = std::numeric_limits<Stored>;
  return {.name = name,
          .numpy_name = numpy_name,
          .npy_kind = Limits::is_signed ? 'i' : 'u',
          .kind = DTypeKind::integer,
          .block_bytes = sizeof(Stored),
          .range = {Limits::min(), Limits::max()},
          .decode = IntegerCodec<Stored>::decode,
          .encode = IntegerCodec<Stored>::encode,
          .load = IntegerCodec<Stored>::load,
          .store = IntegerCodec<Stored>::store};
}

constexpr DTypeInfo boolean_row(std::string_view name, std::string_view numpy_name) {
  DTypeInfo row = integer_row<uint8_t>(name, numpy_name);
  row.npy_kind = 'b';
  row.kind = DTypeKind::boolean;
  row.range = {.min = 0, .max = 1};
  return row;
}

template <typename Stored>
constexpr DTypeInfo asymmetric_row(std::string_view name) {
  DTypeInfo row = integer_row<Stored>(name, {});
  row.kind = DTypeKind::quantized;
  return row;
}

template <typename Stored>
constexpr DTypeInfo symmetric_row(std::string_view name) {
  DTypeInfo row = asymmetric_row<Stored>(name);
  row.symmetric = true;
  return row;
}

template <int width, bool is_signed>
constexpr DTypeInfo packed_row(std::string_view name, std::string_view numpy_name) {
  using Codec = PackedCodec<width, is_signed>;
  const int64_t lowest = is_signed ? -(1 << (width - 1)) : 0;
  return {.name = name,
          .numpy_name = numpy_name,
          .kind = DTypeKind::packed,
          .block_elements = 8 / width,
          .block_bytes = 1,
          .range = {lowest, lowest + (1 << width) - 1},
          .decode = Codec::decode,
          .encode = Codec::encode,
          .load = Codec::load,
          .store = Codec::store};
}

struct BlockSize {
  int elements;
  int bytes;
};

// The library has each format's layout, under the same name.
constexpr DTypeInfo block_row(std::string_view name, BlockSize size) {
  // Any two bytes of the first are a NaN in f16, and of the second a large number.
  constexpr CanaryBits as_scales{.nan = 0x7C, .finite = 0x78, .salt_mask = 3};
  return {.name = name,
          .kind = DTypeKind::block,
          .block_elements = size.elements,
          .block_bytes = size.bytes,
          .canary = as_scales,
          .decode = decode_in_block,
          .encode = encode_in_block,
          .load = load_in_block,
          .store = store_in_block};
}

constexpr double power_of_two(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

constexpr FloatFormat format_of(FloatLayout layout) {
  const int precision = layout.mantissa_bits + 1;
  const int top_exponent =
      static_cast<int>(layout.max_bits() >> layout.mantissa_bits) - layout.bias();
  const auto top_mantissa = static_cast<double>(layout.max_bits() & layout.mantissa_mask());
  const double top_significand = 1 + top_mantissa * power_of_two(-layout.mantissa_bits);
  return {.precision = precision,
          .unit = power_of_two(-precision),
          .min_normal = power_of_two(1 - layout.bias()),
          .max = top_significand * power_of_two(top_exponent)};
}

constexpr CanaryBits canary_of(FloatLayout layout) {
  // The exponent below the top one is finite under any salt.
  const uint64_t large = layout.exponent_mask() - (uint64_t{1} << layout.mantissa_bits);
  return {.nan = layout.nan_bits(),
          .finite = large,
          .sign = layout.sign_bit(),
          .salt_mask = CanaryBits{}.salt_mask & layout.mantissa_mask()};
}

// All that a new float needs. `Bits` is the unsigned integer of its width.
template <typename Bits>
constexpr DTypeInfo float_row(std::string_view name, std::string_view numpy_name,
                              FloatLayout layout) {
  return {.name = name,
          .numpy_name = numpy_name,
          .kind = DTypeKind::storage_float,
          .block_bytes = sizeof(Bits),
          .layout = layout,
          .format = format_of(layout),
          .canary = canary_of(layout),
          .decode = decode_by_layout,
          .encode = encode_by_layout,
          .load = IntegerCodec<Bits>::load,
          .store = IntegerCodec<Bits>::store};
}

// What a float that ops compute in has beyond its layout.
struct Computed {
  char npy_kind = 0;
  // Canaries that a kernel is unlikely to compute.
  uint64_t nan_canary;
  uint64_t finite_canary;
  // Faster than going by the layout.
  DTypeInfo::Decode* decode;
  DTypeInfo::Encode* encode;
};

constexpr DTypeInfo computed_row(DTypeInfo row, Computed computed) {
  row.kind = DTypeKind::floating;
  row.npy_kind = computed.npy_kind;
  row.canary.nan = computed.nan_canary;
  row.canary.finite = computed.finite_canary;
  row.decode = computed.decode;
  row.encode = computed.encode;
  return row;
}

}  // namespace dtype_table
}  // namespace assay
