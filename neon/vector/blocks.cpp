#include "neon/vector/blocks.h"

#include "neon/vector/bytes.h"
#include "neon/vector/integers.h"

namespace assay::neon {
namespace {

// Twice the values of a 4-bit float, so that they are integers.
constexpr int8_t doubled_e2m1[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr int8_t non_linear[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                   1,    13,   25,  38,  53,  69,  89,  113};

uint8x16_t bytes_at(const std::byte* place) { return load_vector<uint8x16_t>(place); }
float half_at(const std::byte* place) { return load_vector<Half>(place); }

// Each of these appends to its list.
void put(float*& factors, float factor) { *factors++ = factor; }
void put(int8_t*& codes, uint8x16_t sixteen) {
  store_vector(codes, sixteen);
  codes += 16;
}
template <int Count>
void put_integers(float*& factors, uint8x16_t signed_bytes) {
  const Integers x = widen(centered(as<int8x16_t>(signed_bytes), 0));
  store4(factors, vcvtq_f32_s32(x.a));
  store4(factors + 4, vcvtq_f32_s32(x.b));
  if constexpr (Count == 16) {
    store4(factors + 8, vcvtq_f32_s32(x.c));
    store4(factors + 12, vcvtq_f32_s32(x.d));
  }
  factors += Count;
}

// Byte j holds the elements j and j + 16.
void put_nibbles(Parts& to, const std::byte* nibbles, uint8_t bias) {
  const uint8x16_t bytes = bytes_at(nibbles);
  put(to.codes, (bytes & 15) - bias);
  put(to.codes, (bytes >> 4) - bias);
}

// Four bytes with the fifth bit of each element, and then the nibbles.
void put_five_bit_codes(Parts& to, const std::byte* codes, uint8_t bias) {
  const auto fifth_bits = as<uint8x16_t>(vdupq_n_u32(load_vector<uint32_t>(codes)));
  const uint8x16_t own_bit = vshlq_u8(vdupq_n_u8(1), as<int8x16_t>(byte_places() & 7));
  const auto fifth = [&](uint8_t first_byte) {
    return vtstq_u8(vqtbl1q_u8(fifth_bits, (byte_places() >> 3) + first_byte), own_bit) & 16;
  };
  const uint8x16_t bytes = bytes_at(codes + 4);
  put(to.codes, ((bytes & 15) | fifth(0)) - bias);
  put(to.codes, ((bytes >> 4) | fifth(2)) - bias);
}

// In a super block, each run of Run bytes holds Run elements in its lowest Bits bits, then Run
// more above those, and so on. This gives the bits of the elements from 16 * vector on.
template <int Bits, int Run>
uint8x16_t plane_bits(const std::byte* plane, int vector) {
  constexpr int fields = 8 / Bits;
  const int element = 16 * vector;
  const uint8x16_t bytes = bytes_at(plane + element / (Run * fields) * Run + element % Run);
  return (bytes >> (element / Run % fields * Bits)) & vdupq_n_u8((1 << Bits) - 1);
}

template <typename Codes>
void put_super_block(Parts& to, Codes codes_of) {
#pragma GCC unroll 16
  for (int vector = 0; vector < 16; ++vector) put(to.codes, codes_of(vector));
}

// Two f16 numbers, and then 12 bytes with eight scales and eight minimums of 6 bits. The first
// four of each fill the low bits of bytes 0 to 7, whose top bits go with the nibbles of the rest.
void put_six_bit_factors(Parts& to, const std::byte* block) {
  put(to.scales.of_super_blocks, half_at(block));
  put(to.offsets.of_super_blocks, -half_at(block + 2));
  const uint8x8_t first = load_vector<uint8x8_t>(block + 4);
  const auto nibbles = as<uint8x8_t>(vdup_n_u32(load_vector<uint32_t>(block + 12)));
  const int8x8_t to_low_nibble = {0, 0, 0, 0, -4, -4, -4, -4};
  const auto early = as<uint32x2_t>(first & 63);
  const auto late = as<uint32x2_t>(vsli_n_u8(vshl_u8(nibbles, to_low_nibble), first >> 6, 4));
  const auto doubled = [](uint32x2_t x) { return as<uint8x16_t>(vcombine_u32(x, x)); };
  put_integers<8>(to.scales.of_groups, doubled(vzip1_u32(early, late)));
  put_integers<8>(to.offsets.of_groups, doubled(vzip2_u32(early, late)));
}

void q4_0(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put_nibbles(to, block + 2, 8);
}

void q4_1(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put(to.offsets.of_groups, half_at(block + 2));
  put_nibbles(to, block + 4, 0);
}

void q5_0(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put_five_bit_codes(to, block + 2, 16);
}

void q5_1(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put(to.offsets.of_groups, half_at(block + 2));
  put_five_bit_codes(to, block + 4, 0);
}

void q8_0(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put(to.codes, bytes_at(block + 2));
  put(to.codes, bytes_at(block + 18));
}

void q2_k(const std::byte* block, Parts& to) {
  put_integers<16>(to.scales.of_groups, bytes_at(block) & 15);
  put_integers<16>(to.offsets.of_groups, bytes_at(block) >> 4);
  put_super_block(to, [&](int vector) { return plane_bits<2, 32>(block + 16, vector); });
  put(to.scales.of_super_blocks, half_at(block + 80));
  put(to.offsets.of_super_blocks, -half_at(block + 82));
}

void q3_k(const std::byte* block, Parts& to) {
  put_super_block(to, [&](int vector) {
    return (plane_bits<2, 32>(block + 32, vector) | plane_bits<1, 32>(block, vector) << 2) - 4;
  });
  const uint8x8_t nibbles = load_vector<uint8x8_t>(block + 96);
  const auto pairs = as<uint8x16_t>(vdupq_n_u32(load_vector<uint32_t>(block + 104)));
  const int8x16_t to_own_pair = -as<int8x16_t>(byte_places() >> 2 << 1);
  const uint8x16_t low = vcombine_u8(nibbles & 15, nibbles >> 4);
  put_integers<16>(to.scales.of_groups, (low | (vshlq_u8(pairs, to_own_pair) & 3) << 4) - 32);
  put(to.scales.of_super_blocks, half_at(block + 108));
}

void q4_k(const std::byte* block, Parts& to) {
  put_six_bit_factors(to, block);
  put_super_block(to, [&](int vector) { return plane_bits<4, 32>(block + 16, vector); });
}

void q5_k(const std::byte* block, Parts& to) {
  put_six_bit_factors(to, block);
  put_super_block(to, [&](int vector) {
    return plane_bits<4, 32>(block + 48, vector) | plane_bits<1, 32>(block + 16, vector) << 4;
  });
}

void q6_k(const std::byte* block, Parts& to) {
  put_super_block(to, [&](int vector) {
    return (plane_bits<4, 64>(block, vector) | plane_bits<2, 32>(block + 128, vector) << 4) - 32;
  });
  put_integers<16>(to.scales.of_groups, bytes_at(block + 192));
  put(to.scales.of_super_blocks, half_at(block + 208));
}

void iq4_nl(const std::byte* block, Parts& to) {
  put(to.scales.of_groups, half_at(block));
  put_nibbles(to, block + 2, 0);
}

// The scale is 2^(byte - 127), halved for the doubled levels. Two of those are subnormal.
void mxfp4(const std::byte* block, Parts& to) {
  const auto exponent = std::to_integer<uint32_t>(block[0]);
  put(to.scales.of_groups, as<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23));
  put_nibbles(to, block + 1, 0);
}

// Four e4m3 scales, whose sign is ignored and whose NaN is 0. Then each 8 bytes hold a group, with
// the elements j and j + 8 in byte j.
void nvfp4(const std::byte* block, Parts& to) {
  const auto stored = as<uint8x16_t>(vdupq_n_u32(load_vector<uint32_t>(block)));
  const uint8x16_t codes = vbicq_u8(stored & 0x7F, vceqq_u8(stored, vdupq_n_u8(0x7F)));
  const auto over_256 = as<float16x8_t>(vshll_n_u8(vget_low_u8(codes), 7));
  store4(to.scales.of_groups, vcvt_f32_f16(vget_low_f16(over_256)) * 128);
  to.scales.of_groups += 4;
  for (int half = 0; half < 2; ++half) {
    const uint8x16_t bytes = bytes_at(block + 4 + 16 * half);
    const auto low = as<uint64x2_t>(bytes & 15), high = as<uint64x2_t>(bytes >> 4);
    put(to.codes, as<uint8x16_t>(vzip1q_u64(low, high)));
    put(to.codes, as<uint8x16_t>(vzip2q_u64(low, high)));
  }
}

template <AssayDType DType, void TakeBlock(const std::byte*, Parts&)>
[[gnu::flatten]] void each_block(const std::byte* blocks, int64_t block_count, Parts parts) {
  for (; block_count != 0; --block_count, blocks += plugin::block_size(DType).bytes) {
    TakeBlock(blocks, parts);
  }
}

// clang-format off
constexpr BlockLayout layouts[] = {
    // bits, signed, group, factors, offsets, table
    {4, true,  32, ASSAY_F16,  false, nullptr,      each_block<ASSAY_Q4_0, q4_0>},
    {4, false, 32, ASSAY_F16,  true,  nullptr,      each_block<ASSAY_Q4_1, q4_1>},
    {5, true,  32, ASSAY_F16,  false, nullptr,      each_block<ASSAY_Q5_0, q5_0>},
    {5, false, 32, ASSAY_F16,  true,  nullptr,      each_block<ASSAY_Q5_1, q5_1>},
    {8, true,  32, ASSAY_F16,  false, nullptr,      each_block<ASSAY_Q8_0, q8_0>},
    {2, false, 16, ASSAY_S8,   true,  nullptr,      each_block<ASSAY_Q2_K, q2_k>},
    {3, true,  16, ASSAY_S8,   false, nullptr,      each_block<ASSAY_Q3_K, q3_k>},
    {4, false, 32, ASSAY_S8,   true,  nullptr,      each_block<ASSAY_Q4_K, q4_k>},
    {5, false, 32, ASSAY_S8,   true,  nullptr,      each_block<ASSAY_Q5_K, q5_k>},
    {6, true,  16, ASSAY_S8,   false, nullptr,      each_block<ASSAY_Q6_K, q6_k>},
    {4, false, 32, ASSAY_F16,  false, non_linear,   each_block<ASSAY_IQ4_NL, iq4_nl>},
    {4, false, 32, ASSAY_BF16, false, doubled_e2m1, each_block<ASSAY_MXFP4, mxfp4>},
    {4, false, 16, ASSAY_F16,  false, doubled_e2m1, each_block<ASSAY_NVFP4, nvfp4>},
};
// clang-format on

}  // namespace

const BlockLayout& block_layout(AssayDType dtype) { return layouts[dtype - ASSAY_Q4_0]; }

}  // namespace assay::neon
