#include <assay/tensor.h>
#include <gtest/gtest.h>
#include <assay/plugin.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <vector>

namespace assay {
namespace {

constexpr DTypeInfo e5m2 = dtype_table::rows[ASSAY_F8E5M2];
constexpr DTypeInfo e4m3 = dtype_table::rows[ASSAY_F8E4M3];

double decoded(const DTypeInfo& info, uint64_t bits) {
  std::array<std::byte, 8> element{};
  info.store(element.data(), 0, static_cast<int64_t>(bits));
  return info.decode(element.data(), 0, info);
}

uint64_t encoded(const DTypeInfo& info, double value) {
  std::array<std::byte, 8> element{};
  info.encode(element.data(), 0, value, info);
  return static_cast<uint64_t>(info.load(element.data(), 0));
}

// Each value encodes as itself, each midpoint as its even neighbour, and the rest as the nearer.
void expect_nearest_even(const DTypeInfo& info) {
  for (uint64_t bits = 0; bits < info.layout.max_bits(); ++bits) {
    const double value = decoded(info, bits);
    const double midpoint = (value + decoded(info, bits + 1)) / 2;
    ASSERT_EQ(encoded(info, value), bits);
    ASSERT_EQ(encoded(info, -value), bits | info.layout.sign_bit());
    ASSERT_EQ(encoded(info, std::nextafter(midpoint, 0)), bits);
    ASSERT_EQ(encoded(info, midpoint), bits + bits % 2);
    ASSERT_EQ(encoded(info, std::nextafter(midpoint, HUGE_VAL)), bits + 1);
  }
}

void expect_layout_matches_fast_path(DType dtype) {
  const DTypeInfo& fast = info_of(dtype);
  const DTypeInfo generic = dtype_table::float_row<uint16_t>("generic", "", fast.layout);
  for (uint64_t bits = 0; bits <= 0xFFFF; ++bits) {
    const double expected = decoded(fast, bits);
    const double value = decoded(generic, bits);
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(value)) << bits;
      ASSERT_TRUE(std::isnan(decoded(fast, encoded(generic, expected)))) << bits;
    } else {
      ASSERT_EQ(std::bit_cast<uint64_t>(value), std::bit_cast<uint64_t>(expected)) << bits;
      ASSERT_EQ(encoded(generic, value), bits);
      ASSERT_EQ(encoded(fast, value), bits);
    }
  }
  expect_nearest_even(generic);
}

TEST(FloatLayout, MatchesF16OnEveryPattern) { expect_layout_matches_fast_path(DType::f16); }
TEST(FloatLayout, MatchesBf16OnEveryPattern) { expect_layout_matches_fast_path(DType::bf16); }

TEST(FloatLayout, GivesTheKnownValuesOfE5M2) {
  EXPECT_EQ(decoded(e5m2, 0x01), 0x1p-16);
  EXPECT_EQ(decoded(e5m2, 0x04), 0x1p-14);
  EXPECT_EQ(decoded(e5m2, 0xBD), -1.25);
  EXPECT_EQ(decoded(e5m2, 0x7B), 57344);
  EXPECT_EQ(decoded(e5m2, 0xFC), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(decoded(e5m2, 0x7D)));
  EXPECT_EQ(e5m2.format.max, 57344);
  EXPECT_EQ(encoded(e5m2, 61439), 0x7B);
  EXPECT_EQ(encoded(e5m2, 61440), 0x7C);
  EXPECT_EQ(encoded(e5m2, NAN), 0x7E);
  expect_nearest_even(e5m2);
}

TEST(FloatLayout, GivesTheKnownValuesOfE4M3AndSaturates) {
  EXPECT_EQ(decoded(e4m3, 0x01), 0x1p-9);
  EXPECT_EQ(decoded(e4m3, 0x08), 0x1p-6);
  EXPECT_EQ(decoded(e4m3, 0xB9), -1.125);
  EXPECT_EQ(decoded(e4m3, 0x78), 256);
  EXPECT_EQ(decoded(e4m3, 0x7E), 448);
  EXPECT_TRUE(std::isnan(decoded(e4m3, 0xFF)));
  EXPECT_EQ(e4m3.format.max, 448);
  EXPECT_EQ(encoded(e4m3, 500), 0x7E);
  EXPECT_EQ(encoded(e4m3, -HUGE_VAL), 0xFE);
  EXPECT_EQ(encoded(e4m3, NAN), 0x7F);
  expect_nearest_even(e4m3);
}

TEST(DTypeTable, IsInTheOrderOfTheEnumeratorsAndOfThePluginHeader) {
  struct Names {
    DType dtype;
    AssayDType in_plugins;
    std::string_view name;
  };
  const std::vector<Names> released = {
      {DType::f32, ASSAY_F32, "f32"},
      {DType::f16, ASSAY_F16, "f16"},
      {DType::bf16, ASSAY_BF16, "bf16"},
      {DType::u8, ASSAY_U8, "u8"},
      {DType::s8, ASSAY_S8, "s8"},
      {DType::u16, ASSAY_U16, "u16"},
      {DType::s16, ASSAY_S16, "s16"},
      {DType::u32, ASSAY_U32, "u32"},
      {DType::s32, ASSAY_S32, "s32"},
      {DType::s64, ASSAY_S64, "s64"},
      {DType::boolean, ASSAY_BOOL, "bool"},
      {DType::qasymm8, ASSAY_QASYMM8, "qasymm8"},
      {DType::qasymm8_signed, ASSAY_QASYMM8_SIGNED, "qasymm8_signed"},
      {DType::qsymm8, ASSAY_QSYMM8, "qsymm8"},
      {DType::qasymm16, ASSAY_QASYMM16, "qasymm16"},
      {DType::qsymm16, ASSAY_QSYMM16, "qsymm16"}};
  for (const Names& names : released) {
    EXPECT_EQ(name_of(names.dtype), names.name);
    EXPECT_EQ(static_cast<int>(names.dtype), names.in_plugins);
  }
}

TEST(DTypeTable, HasNamesThatParseBack) {
  for (const DType dtype : all_dtypes) {
    const DTypeInfo& info = info_of(dtype);
    EXPECT_EQ(parse_dtype(info.name), dtype);
    if (!info.numpy_name.empty()) {
      EXPECT_EQ(parse_dtype(info.numpy_name), dtype);
    }
  }
}

TEST(DTypeTable, HasIntegersThatSaturateAtTheirRange) {
  for (const DType dtype :
       integer_dtypes + packed_dtypes + quantized_dtypes + DTypeSet{DType::boolean}) {
    SCOPED_TRACE(name_of(dtype));
    Tensor tensor({dtype, {3}});
    tensor.set_stored(2, HUGE_VAL);
    tensor.set_stored(1, -HUGE_VAL);
    tensor.set_stored(0, NAN);
    EXPECT_EQ(tensor.integer(0), 0);
    EXPECT_EQ(tensor.integer(1), integer_range(dtype).min);
    EXPECT_EQ(tensor.integer(2), integer_range(dtype).max);
  }
}

TEST(DTypeTable, HasFloatsWhoseFormatAndCanariesFitTheirLayout) {
  std::vector<DTypeInfo> floats;
  for (const DType dtype : float_dtypes + storage_float_dtypes) floats.push_back(info_of(dtype));
  for (const DTypeInfo& info : floats) {
    SCOPED_TRACE(info.name);
    const FloatLayout& layout = info.layout;
    EXPECT_EQ(1 + layout.exponent_bits + layout.mantissa_bits, 8 * info.block_bytes);
    EXPECT_EQ(decoded(info, layout.max_bits()), info.format.max);
    EXPECT_EQ(decoded(info, layout.mantissa_mask() + 1), info.format.min_normal);
    EXPECT_EQ(decoded(info, encoded(info, 1) + 1), 1 + 2 * info.format.unit);
    for (uint64_t salt = 0; salt <= info.canary.salt_mask; ++salt) {
      const double finite = decoded(info, info.canary.finite | salt);
      EXPECT_TRUE(std::isfinite(finite));
      EXPECT_EQ(decoded(info, info.canary.finite | salt | info.canary.sign), -finite);
      EXPECT_TRUE(std::isnan(decoded(info, info.canary.nan | salt)));
    }
  }
}

TEST(DTypeTable, HasTheBlockSizesOfThePluginHeader) {
  EXPECT_EQ(dtype_count, ASSAY_S2 + 1);
  for (const DType dtype : all_dtypes) {
    SCOPED_TRACE(name_of(dtype));
    const plugin::BlockSize size = plugin::block_size(static_cast<AssayDType>(dtype));
    EXPECT_EQ(size.elements, info_of(dtype).block_elements);
    EXPECT_EQ(size.bytes, info_of(dtype).block_bytes);
  }
}

TEST(PackedIntegers, HaveTheirFirstElementInTheLowBits) {
  Tensor tensor({DType::s2, {5}});
  const std::array<int64_t, 5> values{1, -2, -1, 0, -2};
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, values[i]);
  ASSERT_EQ(tensor.bytes().size(), 2);
  EXPECT_EQ(tensor.bytes()[0], std::byte{0b00'11'10'01});
  EXPECT_EQ(tensor.bytes()[1], std::byte{0b10});
  for (int64_t i = 0; i < tensor.size(); ++i) EXPECT_EQ(tensor.integer(i), values[i]);
}

TEST(DTypeInfo, CountsBytesInWholeBlocks) {
  constexpr DTypeInfo blocks{.name = "blocks", .block_elements = 32, .block_bytes = 18};
  EXPECT_EQ(blocks.bytes_for(0), 0);
  EXPECT_EQ(blocks.bytes_for(64), 36);
  EXPECT_EQ(blocks.bytes_for(65), 54);
}

TEST(DTypeSet, HoldsDTypesPastTheThirtySecond) {
  constexpr auto fortieth = static_cast<DType>(39);
  constexpr DTypeSet set{fortieth, DType::f16};
  EXPECT_EQ(std::vector(set.begin(), set.end()), (std::vector{DType::f16, fortieth}));
  EXPECT_FALSE(set.contains(static_cast<DType>(39 - 32)));
}

TEST(DTypeSet, TakesFromAMaskOnlyTheBitsOfDTypes) {
  EXPECT_EQ(DTypeSet::from_mask(1U << ASSAY_F16 | 1U << ASSAY_S8),
            (DTypeSet{DType::f16, DType::s8}));
  EXPECT_EQ(DTypeSet::from_mask(~uint64_t{0}), all_dtypes);
  EXPECT_TRUE(DTypeSet::from_mask(0).empty());
}

}  // namespace
}  // namespace assay
