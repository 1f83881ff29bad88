// The functions that the rows of the dtype table point to.
#include <assay/dtype.h>
#include <fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "framework/tensor/float_rounding.h"

namespace assay::dtype_table {
namespace {

template <typename Stored>
Stored read(const std::byte* data, int64_t index) {
  Stored value;
  std::memcpy(&value, data + index * sizeof(Stored), sizeof(Stored));
  return value;
}

template <typename Stored>
void write(std::byte* data, int64_t index, Stored value) {
  std::memcpy(data + index * sizeof(Stored), &value, sizeof(Stored));
}

int64_t saturated(double value, IntegerRange range) {
  if (value >= static_cast<double>(range.max)) return range.max;
  if (value <= static_cast<double>(range.min)) return range.min;
  return std::isnan(value) ? 0 : static_cast<int64_t>(std::rint(value));
}

// `bits` has no sign.
double magnitude_of(uint64_t bits, const FloatLayout& layout) {
  if (layout.has_infinities && bits == layout.exponent_mask()) return HUGE_VAL;
  if (bits > layout.max_bits()) return NAN;
  // Subnormals have the exponent of the first normals, without the hidden bit.
  const uint64_t binades_up = std::max<uint64_t>(bits >> layout.mantissa_bits, 1) - 1;
  const uint64_t significand = bits - (binades_up << layout.mantissa_bits);
  const int exponent = static_cast<int>(binades_up) + 1 - layout.bias();
  return std::ldexp(static_cast<double>(significand), exponent - layout.mantissa_bits);
}

// The inverse, for a magnitude that the dtype holds.
uint64_t bits_of(double magnitude, const DTypeInfo& info) {
  const FloatLayout& layout = info.layout;
  if (std::isnan(magnitude)) return layout.nan_bits();
  if (std::isinf(magnitude)) return layout.exponent_mask();
  const int exponent = std::ilogb(std::max(magnitude, info.format.min_normal));
  const int biased_exponent = exponent + layout.bias();
  const uint64_t binades_up = static_cast<uint64_t>(biased_exponent) - 1;
  const double significand = std::ldexp(magnitude, layout.mantissa_bits - exponent);
  return (binades_up << layout.mantissa_bits) + static_cast<uint64_t>(significand);
}

}  // namespace

template <typename Stored>
double IntegerCodec<Stored>::decode(const std::byte* data, int64_t index, const DTypeInfo&) {
  return static_cast<double>(read<Stored>(data, index));
}

template <typename Stored>
void IntegerCodec<Stored>::encode(std::byte* data, int64_t index, double value,
                                  const DTypeInfo& info) {
  write(data, index, static_cast<Stored>(saturated(value, info.range)));
}

template <typename Stored>
int64_t IntegerCodec<Stored>::load(const std::byte* data, int64_t index) {
  return read<Stored>(data, index);
}

template <typename Stored>
void IntegerCodec<Stored>::store(std::byte* data, int64_t index, int64_t bits) {
  write(data, index, static_cast<Stored>(bits));
}

template struct IntegerCodec<uint8_t>;
template struct IntegerCodec<int8_t>;
template struct IntegerCodec<uint16_t>;
template struct IntegerCodec<int16_t>;
template struct IntegerCodec<uint32_t>;
template struct IntegerCodec<int32_t>;
template struct IntegerCodec<int64_t>;

template <int width, bool is_signed>
double PackedCodec<width, is_signed>::decode(const std::byte* data, int64_t index,
                                             const DTypeInfo&) {
  return static_cast<double>(load(data, index));
}

template <int width, bool is_signed>
void PackedCodec<width, is_signed>::encode(std::byte* data, int64_t index, double value,
                                           const DTypeInfo& info) {
  store(data, index, saturated(value, info.range));
}

template <int width, bool is_signed>
int64_t PackedCodec<width, is_signed>::load(const std::byte* data, int64_t index) {
  const int64_t bit = index * width;
  const int64_t bits = std::to_integer<int64_t>(data[bit / 8] >> bit % 8) & ((1 << width) - 1);
  const bool is_negative = is_signed && bits >> (width - 1) != 0;
  return is_negative ? bits - (1 << width) : bits;
}

template <int width, bool is_signed>
void PackedCodec<width, is_signed>::store(std::byte* data, int64_t index, int64_t bits) {
  const int64_t bit = index * width;
  const std::byte mask = std::byte{(1 << width) - 1} << bit % 8;
  std::byte& shared = data[bit / 8];
  shared = (shared & ~mask) | (static_cast<std::byte>(bits) << bit % 8 & mask);
}

template struct PackedCodec<4, false>;
template struct PackedCodec<4, true>;
template struct PackedCodec<2, false>;
template struct PackedCodec<2, true>;

double decode_by_layout(const std::byte* data, int64_t index, const DTypeInfo& info) {
  const auto bits = static_cast<uint64_t>(info.load(data, index));
  const uint64_t sign = bits & info.layout.sign_bit();
  const double magnitude = magnitude_of(bits - sign, info.layout);
  return sign != 0 ? -magnitude : magnitude;
}

void encode_by_layout(std::byte* data, int64_t index, double value, const DTypeInfo& info) {
  const uint64_t sign = std::signbit(value) ? info.layout.sign_bit() : 0;
  const uint64_t magnitude = bits_of(std::abs(round_float(info, value)), info);
  info.store(data, index, static_cast<int64_t>(sign | magnitude));
}

double decode_f32(const std::byte* data, int64_t index, const DTypeInfo&) {
  return read<float>(data, index);
}

void encode_f32(std::byte* data, int64_t index, double value, const DTypeInfo&) {
  write(data, index, static_cast<float>(value));
}

double decode_f16(const std::byte* data, int64_t index, const DTypeInfo&) {
  return fp16_ieee_to_fp32_value(read<uint16_t>(data, index));
}

// This and bf16's round first, since going through f32 would round twice.
void encode_f16(std::byte* data, int64_t index, double value, const DTypeInfo& info) {
  const auto rounded = static_cast<float>(round_float(info, value));
  write(data, index, fp16_ieee_from_fp32_value(rounded));
}

double decode_bf16(const std::byte* data, int64_t index, const DTypeInfo&) {
  return std::bit_cast<float>(uint32_t{read<uint16_t>(data, index)} << 16);
}

void encode_bf16(std::byte* data, int64_t index, double value, const DTypeInfo& info) {
  const auto rounded = static_cast<float>(round_float(info, value));
  write(data, index, static_cast<uint16_t>(std::bit_cast<uint32_t>(rounded) >> 16));
}

}  // namespace assay::dtype_table
