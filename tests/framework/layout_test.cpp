// The worker's view of a tensor, which holds for dtypes that it has never heard of.
#include "framework/worker/layout.h"

#include <assay/dtype.h>
#include <gtest/gtest.h>

#include <array>
#include <utility>

#include "framework/worker/canary.h"

namespace assay::worker {
namespace {

using Rows = std::vector<std::pair<size_t, size_t>>;

// Each row's offset and size, in bytes.
Rows rows_of(const Layout& layout) {
  Rows rows;
  layout.for_each_row([&](size_t offset, size_t, size_t size) { rows.emplace_back(offset, size); });
  return rows;
}

uint64_t word_of(const CanaryBits& bits, bool nan, size_t salt) {
  const Canary canary(
      {.nan = bits.nan, .finite = bits.finite, .sign = bits.sign, .salt_mask = bits.salt_mask}, nan,
      salt);
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> bytes{};
  canary.fill(bytes.data(), bytes.data() + bytes.size());
  return std::bit_cast<uint64_t>(bytes);
}

TEST(Layout, GapsAreWholeBlocks) {
  const protocol::TensorSpec spec{.block_elements = 32, .block_bytes = 18, .shape = {2, 64}};
  const Layout layout(spec, 3);
  EXPECT_EQ(layout.strides(), (std::vector<int64_t>{160, 1}));
  EXPECT_EQ(layout.dense_bytes(), 72U);
  EXPECT_EQ(layout.extent(), 126U);
  EXPECT_EQ(rows_of(layout), (Rows{{0, 36}, {90, 36}}));
  EXPECT_EQ(layout.natural_alignment(), 2U);
  EXPECT_EQ(layout.element_at(40), 64U);
}

TEST(Layout, RowsThatShareAByteStayDense) {
  const protocol::TensorSpec spec{.block_elements = 2, .block_bytes = 1, .shape = {3, 5}};
  const Layout layout(spec, 3);
  EXPECT_EQ(layout.strides(), (std::vector<int64_t>{5, 1}));
  EXPECT_EQ(rows_of(layout), (Rows{{0, 8}}));
}

TEST(Canary, SignsAlternateAndEachTensorHasItsSalt) {
  EXPECT_EQ(word_of(info_of(DType::f32).canary, true, 0), 0xFFC5A501'7FC5A501);
  EXPECT_EQ(word_of(info_of(DType::f32).canary, false, 30), 0xFE5A5A1F'7E5A5A1F);
  EXPECT_EQ(word_of(info_of(DType::f16).canary, true, 31), 0xFEA1'7EA1'FEA1'7EA1);
  EXPECT_EQ(word_of(info_of(DType::bf16).canary, false, 1), 0xFE42'7E42'FE42'7E42);
  EXPECT_EQ(word_of(info_of(DType::s32).canary, true, 2), 0xA3A3A3A3'A3A3A3A3);
  const CanaryBits eight_bit_float{.nan = 0x7E, .finite = 0x78, .sign = 0x80, .salt_mask = 3};
  EXPECT_EQ(word_of(eight_bit_float, false, 4), 0xFA7AFA7A'FA7AFA7A);
}

}  // namespace
}  // namespace assay::worker
