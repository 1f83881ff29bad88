#include "framework/tensor/block_formats.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

namespace assay {
namespace {

using Piece = BitField::Piece;

template <typename Make>
auto listed(int count, Make make) {
  std::vector<decltype(make(0))> items;
  for (int i = 0; i < count; ++i) items.push_back(make(i));
  return items;
}

// Elements lie in `lanes` bytes, first in their lowest `width` bits and then in the next, before
// they go on to the next such bytes.
Piece in_planes(int element, int first_byte, int lanes, int width) {
  const int planes = 8 / width;
  const int plane = element / lanes;
  return {first_byte + plane / planes * lanes + element % lanes, plane % planes * width, width};
}

std::vector<double> biased(int bits, int bias) {
  return listed(1 << bits, [=](int code) { return static_cast<double>(code - bias); });
}

std::vector<double> signed_bytes() {
  return listed(256, [](int byte) { return static_cast<double>(static_cast<int8_t>(byte)); });
}

std::vector<BitField> nibbles(int first_byte) {
  return listed(32, [=](int i) { return BitField{in_planes(i, first_byte, 16, 4)}; });
}

// Four bytes of fifth bits, then the nibbles.
std::vector<BitField> five_bits(int first_byte) {
  return listed(32, [=](int i) {
    return BitField{in_planes(i, first_byte + 4, 16, 4), in_planes(i, first_byte, 1, 1)};
  });
}

std::vector<BitField> whole_bytes(int count, int first_byte) {
  return listed(count, [=](int i) { return BitField{{first_byte + i, 0, 8}}; });
}

BlockFormat q2_k() {
  return {.codes = listed(256, [](int i) { return BitField{in_planes(i, 16, 32, 2)}; }),
          .levels = biased(2, 0),
          .scale_byte = 80,
          .offset_byte = 82,
          .group_scales = listed(16, [](int group) { return BitField{{group, 0, 4}}; }),
          .group_offsets = listed(16, [](int group) { return BitField{{group, 4, 4}}; }),
          .group_scale_values = biased(4, 0)};
}

BlockFormat q3_k() {
  const auto code = [](int i) { return BitField{in_planes(i, 32, 32, 2), in_planes(i, 0, 32, 1)}; };
  const auto scale = [](int i) {
    return BitField{in_planes(i, 96, 8, 4), in_planes(i, 104, 4, 2)};
  };
  return {.codes = listed(256, code),
          .levels = biased(3, 4),
          .code_bias = 4,
          .scale_byte = 108,
          .group_scales = listed(16, scale),
          .group_scale_values = biased(6, 32)};
}

// The first four groups have a byte each. The others have a nibble, and those bytes' top two bits.
std::vector<BitField> six_bit_fields(int first_byte, int nibble_shift) {
  return listed(8, [=](int group) {
    if (group < 4) return BitField{{first_byte + group, 0, 6}};
    return BitField{{8 + group, nibble_shift, 4}, {first_byte + group - 4, 6, 2}};
  });
}

BlockFormat q4_k() {
  return {.codes = listed(256, [](int i) { return BitField{in_planes(i, 16, 32, 4)}; }),
          .levels = biased(4, 0),
          .scale_byte = 0,
          .offset_byte = 2,
          .group_scales = six_bit_fields(4, 0),
          .group_offsets = six_bit_fields(8, 4),
          .group_scale_values = biased(6, 0)};
}

BlockFormat q5_k() {
  BlockFormat format = q4_k();
  format.codes =
      listed(256, [](int i) { return BitField{in_planes(i, 48, 32, 4), in_planes(i, 16, 32, 1)}; });
  format.levels = biased(5, 0);
  return format;
}

BlockFormat q6_k() {
  const auto code = [](int i) {
    return BitField{in_planes(i, 0, 64, 4), in_planes(i, 128, 32, 2)};
  };
  return {.codes = listed(256, code),
          .levels = biased(6, 32),
          .code_bias = 32,
          .scale_byte = 208,
          .group_scales = whole_bytes(16, 192),
          .group_scale_values = signed_bytes()};
}

BlockFormat iq4_nl() {
  return {.codes = nibbles(2),
          .levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
          .scale_byte = 0};
}

// Twice the values of E2M1, so that levels are integers. The scales are halved to match.
std::vector<double> doubled_e2m1() {
  return {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
}

BlockFormat mxfp4() {
  return {.codes = nibbles(1),
          .levels = doubled_e2m1(),
          .group_scales = whole_bytes(1, 0),
          .group_scale_values = listed(256, [](int byte) { return std::ldexp(1, byte - 128); })};
}

// E4M3 whose sign is ignored. As in ggml, the byte 0x7F is 0, and 0xFF is 480.
double unsigned_e4m3(int byte) {
  if (byte == 0x7F) return 0;
  const int exponent = byte >> 3 & 15;
  const int mantissa = byte & 7;
  return exponent == 0 ? std::ldexp(mantissa, -9) : std::ldexp(8 + mantissa, exponent - 10);
}

BlockFormat nvfp4() {
  return {.codes = listed(64, [](int i) { return BitField{in_planes(i, 4, 8, 4)}; }),
          .levels = doubled_e2m1(),
          .group_scales = whole_bytes(4, 0),
          .group_scale_values = listed(256, [](int byte) { return unsigned_e4m3(byte) / 2; })};
}

std::map<DType, BlockFormat> all_formats() {
  return {
      {DType::q4_0, {.codes = nibbles(2), .levels = biased(4, 8), .code_bias = 8, .scale_byte = 0}},
      {DType::q4_1,
       {.codes = nibbles(4), .levels = biased(4, 0), .scale_byte = 0, .offset_byte = 2}},
      {DType::q5_0,
       {.codes = five_bits(2), .levels = biased(5, 16), .code_bias = 16, .scale_byte = 0}},
      {DType::q5_1,
       {.codes = five_bits(4), .levels = biased(5, 0), .scale_byte = 0, .offset_byte = 2}},
      {DType::q8_0, {.codes = whole_bytes(32, 2), .levels = signed_bytes(), .scale_byte = 0}},
      {DType::q2_k, q2_k()},
      {DType::q3_k, q3_k()},
      {DType::q4_k, q4_k()},
      {DType::q5_k, q5_k()},
      {DType::q6_k, q6_k()},
      {DType::iq4_nl, iq4_nl()},
      {DType::mxfp4, mxfp4()},
      {DType::nvfp4, nvfp4()},
  };
}

unsigned read_piece(const std::byte* block, const Piece& piece) {
  return std::to_integer<unsigned>(block[piece.byte]) >> piece.shift & ((1U << piece.width) - 1);
}

void write_piece(std::byte* block, const Piece& piece, unsigned value) {
  const auto mask = static_cast<std::byte>(((1U << piece.width) - 1) << piece.shift);
  const auto bits = static_cast<std::byte>(value << piece.shift);
  block[piece.byte] = (block[piece.byte] & ~mask) | (bits & mask);
}

// Elements of one group, from the one at `first` in the block.
void read_group(const BlockFormat& format, const std::byte* block, BlockQuantity quantity,
                int first, std::span<double> values) {
  const int group = first / format.group_size();
  double scale = format.scale_byte ? read_f16(block + *format.scale_byte) : 1;
  if (!format.group_scales.empty()) {
    scale *= format.group_scale_values[format.group_scales[group].read(block)];
  }
  // Adding -0 changes no value, not even a zero's sign.
  double offset = format.offset_byte ? read_f16(block + *format.offset_byte) : -0.0;
  if (!format.group_offsets.empty()) {
    offset *= -static_cast<double>(format.group_offsets[group].read(block));
  }
  if (quantity == BlockQuantity::offset) {
    std::ranges::fill(values, offset - scale * format.code_bias);
    return;
  }

  const BitField* code = &format.codes[first];
  for (double& value : values) value = format.levels[(code++)->read(block)];
  if (quantity == BlockQuantity::value) {
    for (double& value : values) value = scale * value + offset;
    return;
  }
  const double bias = format.code_bias;
  const double shared = std::abs(scale) * bias + std::abs(offset);
  for (double& value : values) value = std::abs(scale * (value + bias)) + shared;
}

void read_elements(DType dtype, const std::byte* data, BlockQuantity quantity, int64_t first,
                   std::span<double> values) {
  const DTypeInfo& info = info_of(dtype);
  const BlockFormat& format = block_format(dtype);
  const int group_size = format.group_size();
  while (!values.empty()) {
    const std::byte* const block = data + first / info.block_elements * info.block_bytes;
    const auto element = static_cast<int>(first % info.block_elements);
    const int64_t count = std::min<int64_t>(std::ssize(values), group_size - element % group_size);
    read_group(format, block, quantity, element, values.first(count));
    values = values.subspan(count);
    first += count;
  }
}

[[noreturn]] void refuse_single_element() {
  throw std::logic_error("an element of a block has no stored value of its own");
}

}  // namespace

unsigned BitField::read(const std::byte* block) const {
  return read_piece(block, low) | read_piece(block, high) << low.width;
}

void BitField::write(std::byte* block, unsigned value) const {
  write_piece(block, low, value);
  write_piece(block, high, value >> low.width);
}

int BlockFormat::group_size() const {
  return static_cast<int>(codes.size() / std::max<size_t>(group_scales.size(), 1));
}

const BlockFormat& block_format(DType dtype) {
  static const std::map<DType, BlockFormat> formats = all_formats();
  return formats.at(dtype);
}

double read_f16(const std::byte* place) {
  return dtype_table::decode_f16(place, 0, info_of(DType::f16));
}

void write_f16(std::byte* place, double value) {
  dtype_table::encode_f16(place, 0, value, info_of(DType::f16));
}

void read_blocks(const Tensor& tensor, BlockQuantity quantity, int64_t first,
                 std::span<double> values) {
  read_elements(tensor.dtype(), tensor.bytes().data(), quantity, first, values);
}

TensorType raw_type(const TensorType& blocks) {
  TensorType raw{DType::u8, blocks.shape};
  raw.shape.back() = static_cast<int64_t>(info_of(blocks.dtype).bytes_for(blocks.shape.back()));
  return raw;
}

namespace dtype_table {

double decode_in_block(const std::byte* data, int64_t index, const DTypeInfo& info) {
  const auto dtype = static_cast<DType>(&info - rows.data());
  double value = 0;
  read_elements(dtype, data, BlockQuantity::value, index, {&value, 1});
  return value;
}

void encode_in_block(std::byte*, int64_t, double, const DTypeInfo&) { refuse_single_element(); }
int64_t load_in_block(const std::byte*, int64_t) { refuse_single_element(); }
void store_in_block(std::byte*, int64_t, int64_t) { refuse_single_element(); }

}  // namespace dtype_table
}  // namespace assay
