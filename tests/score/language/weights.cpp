#include "tests/score/language/weights.h"

#include <fp16.h>

#include <algorithm>
#include <array>

#include "tests/score/language/language.h"

namespace score::language {
namespace {

using enum Unpacking;

// Appends one block after another.
class BlockReader {
 public:
  BlockReader(Weights& weights, Unpacking unpacking) : weights_(weights), unpacking_(unpacking) {}

  void q4_0(const uint8_t* block, bool is_odd_last) {
    const bool swaps = is_odd_last && unpacking_ == swaps_nibbles_in_an_odd_block;
    add_group(half(block));
    for (int i = 0; i < 32; ++i) add_code(nibble(block + 2, swaps ? i ^ 16 : i) - 8);
  }

  void q4_1(const uint8_t* block) {
    add_group(half(block), half(block + 2));
    for (int i = 0; i < 32; ++i) add_code(nibble(block + 4, i));
  }

  void q5_0(const uint8_t* block) {
    add_group(half(block));
    for (int i = 0; i < 32; ++i) {
      const bool is_lost = i == 31 && unpacking_ == loses_last_fifth_bit;
      const int fifth = is_lost ? 0 : block[2 + i / 8] >> i % 8 & 1;
      add_code(nibble(block + 6, i) + 16 * fifth - 16);
    }
  }

  void q8_0(const uint8_t* block, bool is_odd_last) {
    const bool looks_back = is_odd_last && unpacking_ == neighbours_scale_in_the_tail;
    add_group(half(looks_back ? block - 34 : block));
    for (int i = 0; i < 32; ++i) add_code(static_cast<int8_t>(block[2 + i]));
  }

  void q4_k(const uint8_t* block) {
    const uint8_t* fields = block + 4;
    for (int group = 0; group < 8; ++group) {
      int scale = fields[group] & 63;
      int minimum = fields[group + 4] & 63;
      if (group >= 4) {
        scale = fields[group + 4] & 15;
        minimum = fields[group + 4] >> 4;
        if (unpacking_ != loses_high_bits_of_scales) scale |= fields[group - 4] >> 6 << 4;
        if (unpacking_ != loses_high_bits_of_minimums) minimum |= fields[group] >> 6 << 4;
      }
      add_group(half(block) * static_cast<float>(scale),
                -half(block + 2) * static_cast<float>(minimum));
      const uint8_t* bytes = &block[16 + group / 2 * 32];
      for (int i = 0; i < 32; ++i) add_code(bytes[i] >> group % 2 * 4 & 15);
    }
  }

  void q6_k(const uint8_t* block) {
    for (int group = 0; group < 16; ++group) {
      const uint8_t byte = block[192 + group];
      const int scale = unpacking_ == unsigned_group_scales ? byte : static_cast<int8_t>(byte);
      add_group(half(block + 208) * static_cast<float>(scale));
    }
    for (int i = 0; i < 256; ++i) {
      const int low = block[i / 128 * 64 + i % 64] >> i % 128 / 64 * 4 & 15;
      const int high = block[128 + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3;
      add_code(low + 16 * high - 32);
    }
  }

  void iq4_nl(const uint8_t* block) {
    std::array levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    if (unpacking_ == mistyped_table_entry) levels[8] = 0;
    add_group(half(block));
    for (int i = 0; i < 32; ++i) add_code(levels[nibble(block + 2, i)]);
  }

  void mxfp4(const uint8_t* block) {
    std::array doubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    if (unpacking_ == takes_negative_zero_for_a_level) doubled[8] = -16;
    add_group(std::ldexp(1.0F, block[0] - 128));
    for (int i = 0; i < 32; ++i) add_code(doubled[nibble(block + 1, i)]);
  }

 private:
  static int nibble(const uint8_t* bytes, int i) { return bytes[i % 16] >> i / 16 * 4 & 15; }

  float half(const uint8_t* bytes) const {
    const float value = fp16_ieee_to_fp32_value(bytes[0] | bytes[1] << 8);
    if (unpacking_ == flushes_subnormal_scales && std::abs(value) < 0x1p-14F) return 0;
    return unpacking_ == absolute_scale ? std::abs(value) : value;
  }

  void add_code(int code) { weights_.codes.push_back(static_cast<int16_t>(code)); }
  void add_group(float scale, float offset = 0) {
    weights_.scales.push_back(scale);
    weights_.offsets.push_back(offset);
  }

  Weights& weights_;
  Unpacking unpacking_;
};

Weights unpack_blocks(const Tensor& w, Unpacking unpacking) {
  const AssayDType dtype = w.dtype();
  const auto [elements, bytes] = assay::plugin::block_size(dtype);
  Weights weights{.depth = w.dim(-1), .group = dtype == ASSAY_Q6_K ? 16 : 32};
  weights.codes.reserve(w.size());
  BlockReader reader(weights, unpacking);
  const int64_t in_a_row = weights.depth / elements;
  for (int64_t index = 0; index < w.size() / elements; ++index) {
    const uint8_t* block = w.data<uint8_t>() + index * bytes;
    // What a loop over pairs of blocks leaves over.
    const bool is_odd_last = in_a_row > 2 && in_a_row % 2 == 1 && (index + 1) % in_a_row == 0;
    if (dtype == ASSAY_Q4_0) reader.q4_0(block, is_odd_last);
    if (dtype == ASSAY_Q4_1) reader.q4_1(block);
    if (dtype == ASSAY_Q5_0) reader.q5_0(block);
    if (dtype == ASSAY_Q8_0) reader.q8_0(block, is_odd_last);
    if (dtype == ASSAY_Q4_K) reader.q4_k(block);
    if (dtype == ASSAY_Q6_K) reader.q6_k(block);
    if (dtype == ASSAY_IQ4_NL) reader.iq4_nl(block);
    if (dtype == ASSAY_MXFP4) reader.mxfp4(block);
  }
  return weights;
}

Weights unpack_rows(const Tensor& w, Unpacking unpacking) {
  const int64_t rows = w.dim(0);
  Weights weights{.depth = w.dim(1), .group = std::max<int64_t>(w.dim(1), 1)};
  for (int64_t row = 0; row < rows; ++row) {
    const bool is_in_tail = rows > 4 && row >= rows / 4 * 4;
    const bool takes_first = is_in_tail && unpacking == first_scale_in_the_last_rows;
    const int32_t zero = unpacking == ignores_zero_points ? 0 : w.zero_point(row);
    weights.scales.push_back(w.scale(takes_first ? 0 : row));
    weights.offsets.push_back(0);
    for (int64_t k = 0; k < weights.depth; ++k) {
      weights.codes.push_back(static_cast<int16_t>(stored_at(w, row * weights.depth + k) - zero));
    }
  }
  return weights;
}

int bits_of(const Tensor& tensor) {
  return 8 / static_cast<int>(assay::plugin::block_size(tensor.dtype()).elements);
}

bool is_signed(const Tensor& tensor) {
  return has_dtype(tensor, dtypes(ASSAY_S2, ASSAY_S4, ASSAY_S8));
}

// ONNX Runtime starts each row at a byte, and a kernel taken from there may expect that.
int packed_at(const Tensor& matrix, int64_t row, int64_t column, bool pads_rows, bool extends) {
  const int bits = bits_of(matrix);
  const int64_t in_a_byte = 8 / bits;
  const int64_t padded = (matrix.dim(1) + in_a_byte - 1) / in_a_byte * in_a_byte;
  const int64_t stride = pads_rows ? padded : matrix.dim(1);
  const int64_t index = std::min(row * stride + column, matrix.size() - 1);
  const int byte = matrix.data<uint8_t>()[index / in_a_byte];
  const int code = byte >> index % in_a_byte * bits & ((1 << bits) - 1);
  const bool is_negative = extends && is_signed(matrix) && code >> (bits - 1) != 0;
  return is_negative ? code - (1 << bits) : code;
}

Floats zeros_of(const Call& call, Unpacking unpacking) {
  const Tensor w = call.input(1);
  Floats zeros(call.input(2).size());
  if (!has_input(call, 3)) {
    const int bits = unpacking == middle_of_4_bits ? 4 : bits_of(w);
    std::ranges::fill(zeros, is_signed(w) ? 0 : 1 << (bits - 1));
    return zeros;
  }
  const Tensor given = call.input(3);
  if (has_dtype(given, floats)) return load(given);
  for (int64_t i = 0; i < given.size(); ++i) {
    zeros[i] = static_cast<float>(packed_at(given, i / given.dim(1), i % given.dim(1),
                                            unpacking == pads_rows_of_zero_points, true));
  }
  return zeros;
}

}  // namespace

Floats Weights::values() const {
  Floats values(codes.size());
  for (int64_t i = 0; i < std::ssize(codes); ++i) {
    const int64_t at = group_at(i / depth, i % depth);
    values[i] = scales[at] * static_cast<float>(codes[i]) + offsets[at];
  }
  return values;
}

Weights unpack(const Tensor& w, Unpacking unpacking) {
  return w.quantized() ? unpack_rows(w, unpacking) : unpack_blocks(w, unpacking);
}

// The whole part of a zero point goes into the codes, and its fraction into the offset.
Weights unpack_nbits(const Call& call, Unpacking unpacking) {
  const Tensor w = call.input(1);
  Weights weights{.depth = w.dim(1), .group = call.integer("block"), .scales = load(call.input(2))};
  Floats zeros = zeros_of(call, unpacking);
  const int64_t groups = weights.groups_in_a_row();
  const bool has_partial_block = groups > 1 && weights.depth % weights.group != 0;
  for (int64_t at = 0; at < std::ssize(zeros); ++at) {
    const bool is_partial = has_partial_block && (at + 1) % groups == 0;
    if (is_partial && unpacking == previous_zero_in_a_partial_block) zeros[at] = zeros[at - 1];
    if (unpacking == rounds_float_zero_points) zeros[at] = std::rint(zeros[at]);
    weights.offsets.push_back((std::trunc(zeros[at]) - zeros[at]) * weights.scales[at]);
  }
  for (int64_t row = 0; row < w.dim(0); ++row) {
    for (int64_t k = 0; k < weights.depth; ++k) {
      const int code =
          packed_at(w, row, k, unpacking == pads_rows_of_weights, unpacking != never_extends_sign);
      const auto zero = static_cast<int>(zeros[weights.group_at(row, k)]);
      weights.codes.push_back(static_cast<int16_t>(code - zero));
    }
  }
  return weights;
}

}  // namespace score::language
