#include "neon/vector/packed.h"

#include <algorithm>
#include <cstring>

#include "neon/vector/bytes.h"

namespace assay::neon {
namespace {

// A vector of packed bytes holds this many elements.
template <int Bits>
constexpr int64_t in_vector = 128 / Bits;

template <int Bits, bool Signed>
void unpack_vector(uint8x16_t bytes, int8_t* values) {
  const auto field = [&](int index) {
    const uint8x16_t on_top = bytes << (8 - Bits * (index + 1));
    return Signed ? as<int8x16_t>(on_top) >> (8 - Bits) : as<int8x16_t>(on_top >> (8 - Bits));
  };
  if constexpr (Bits == 4) {
    vst2q_s8(values, (int8x16x2_t{{field(0), field(1)}}));
  } else {
    vst4q_s8(values, (int8x16x4_t{{field(0), field(1), field(2), field(3)}}));
  }
}

template <int Bits>
uint8x16_t pack_vector(const int8_t* values) {
  if constexpr (Bits == 4) {
    const int8x16x2_t fields = vld2q_s8(values);
    return as<uint8x16_t>(vsliq_n_s8(fields.val[0], fields.val[1], 4));
  } else {
    const int8x16x4_t fields = vld4q_s8(values);
    const int8x16_t low = vsliq_n_s8(fields.val[0], fields.val[1], 2);
    const int8x16_t high = vsliq_n_s8(fields.val[2], fields.val[3], 2);
    return as<uint8x16_t>(vsliq_n_s8(low, high, 4));
  }
}

template <int Bits, bool Signed>
void unpack_run(const std::byte* data, int64_t first, int64_t count, int8_t* values) {
  constexpr int64_t in_byte = 8 / Bits;
  data += first / in_byte;
  // Less than a vector, of which the first `skipped` elements belong to an earlier run.
  const auto unpack_part = [&](int64_t skipped, int64_t wanted) {
    int8_t all[in_vector<Bits>];
    std::byte padded[16] = {};
    const int64_t bytes = (skipped + wanted + in_byte - 1) / in_byte;
    std::memcpy(padded, data, bytes);
    unpack_vector<Bits, Signed>(load_vector<uint8x16_t>(padded), all);
    std::memcpy(values, all + skipped, wanted);
    data += bytes, values += wanted, count -= wanted;
  };
  const int64_t skipped = first % in_byte;
  if (skipped != 0 && count != 0) unpack_part(skipped, std::min(count, in_byte - skipped));
  for (; count >= in_vector<Bits>; count -= in_vector<Bits>) {
    unpack_vector<Bits, Signed>(load_vector<uint8x16_t>(data), values);
    data += 16, values += in_vector<Bits>;
  }
  if (count != 0) unpack_part(0, count);
}

template <int Bits>
void pack_run(const int8_t* values, int64_t count, std::byte* data) {
  for (; count >= in_vector<Bits>; count -= in_vector<Bits>) {
    store_vector(data, pack_vector<Bits>(values));
    data += 16, values += in_vector<Bits>;
  }
  if (count == 0) return;
  int8_t padded[in_vector<Bits>] = {};
  std::memcpy(padded, values, count);
  const uint8x16_t bytes = pack_vector<Bits>(padded);
  std::memcpy(data, &bytes, (count * Bits + 7) / 8);
}

}  // namespace

SmallInteger::SmallInteger(AssayDType dtype)
    : bits(8 / static_cast<int>(plugin::block_size(dtype).elements)),
      is_signed((dtypes(dtype) & dtypes(ASSAY_U2, ASSAY_U4, ASSAY_U8, ASSAY_QASYMM8)) == 0) {}

void SmallInteger::unpack(const std::byte* data, int64_t first, int64_t count,
                          int8_t* values) const {
  if (bits == 4) {
    (is_signed ? unpack_run<4, true> : unpack_run<4, false>)(data, first, count, values);
  } else if (bits == 2) {
    (is_signed ? unpack_run<2, true> : unpack_run<2, false>)(data, first, count, values);
  } else if (count != 0) {
    std::memcpy(values, data + first, count);
  }
}

void SmallInteger::pack(const int8_t* values, int64_t count, std::byte* data) const {
  (bits == 4 ? pack_run<4> : pack_run<2>)(values, count, data);
}

}  // namespace assay::neon
