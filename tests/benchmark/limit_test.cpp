#include "benchmark/limit.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "framework/case/case_line.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

// Rates are so many billions a second, so a time in nanoseconds is an amount over one of them.
struct KnownCeilings : Ceilings {
  std::vector<CacheLevel> caches() override { return {{"L1", 1000}, {"L2", 100'000}}; }
  double rate(const std::string& name) override {
    asked.insert(name);
    if (unmeasurable.contains(name)) throw NoCeiling(name);
    return 1e9 * rates[name];
  }

  std::map<std::string, double> rates = {
      {"L1", 100},   {"L2", 50},    {"memory", 10},       {"memory writes", 20},
      {"f32", 1000}, {"f16", 2000}, {"f16 matrix", 8000}, {"tf32 matrix", 4000},
      {"bf16", 500}, {"int8", 4000}};
  std::set<std::string> unmeasurable;
  std::set<std::string> asked;
};

class LimitTest : public testing::Test {
 protected:
  void expect_limit(const Demand& demand, const std::string& ceiling, double ns) {
    const Limit limit = limit_of(demand, ceilings);
    EXPECT_EQ(limit.ceiling, ceiling);
    EXPECT_DOUBLE_EQ(limit.ns, ns);
  }

  KnownCeilings ceilings;
};

Demand product_in(DType dtype, Units units = Units::matrix) {
  return {.dtype = dtype, .units = units, .flops = 8e6, .bytes = 100};
}

TEST_F(LimitTest, TheWorkingSetChoosesTheLevel) {
  expect_limit({.bytes = 1000}, "L1", 10);
  expect_limit({.bytes = 50'000}, "L2", 1000);
  expect_limit({.bytes = 400'000}, "memory", 40'000);
}

TEST_F(LimitTest, WhatPartlyFitsACacheComesPartlyFromIt) {
  expect_limit({.bytes = 110'000}, "L2", 2200);
  expect_limit({.bytes = 200'000}, "memory", 10'000);
  expect_limit({.bytes = 300'000}, "memory", 25'000);
}

TEST_F(LimitTest, ACacheIsNoSlowerThanTheMemoryBehindIt) {
  ceilings.rates["L2"] = 1;
  expect_limit({.bytes = 200'000}, "L2", 20'000);
}

TEST_F(LimitTest, ColdInputsComeFromMemoryButOutputsMayStayInTheCache) {
  expect_limit({.bytes = 900, .written_bytes = 300, .cold = true}, "memory", 60);
  expect_limit({.bytes = 9e6, .written_bytes = 3e6, .cold = true}, "memory", 9e5);
}

TEST_F(LimitTest, OnlyACaseThatMostlyWritesGetsTheRateOfWrites) {
  expect_limit({.bytes = 1e6, .written_bytes = 5e5}, "memory", 1e5);
  expect_limit({.bytes = 1e6, .written_bytes = 8e5}, "memory writes", 5e4);
}

TEST_F(LimitTest, TheDtypeChoosesTheArithmetic) {
  expect_limit(product_in(DType::f32), "f32", 8000);
  expect_limit(product_in(DType::f32, Units::reduced_precision), "tf32 matrix", 2000);
  expect_limit(product_in(DType::f16), "f16 matrix", 1000);
  expect_limit(product_in(DType::f16, Units::vector), "f16", 4000);
  expect_limit(product_in(DType::qasymm8_signed), "int8", 2000);
  expect_limit(product_in(DType::bf16), "f32", 8000);
}

TEST_F(LimitTest, ThereIsNoneUnlessMemoryDecidesWhateverTheUnknownRate) {
  ceilings.unmeasurable = {"f16 matrix"};
  EXPECT_THROW(limit_of(product_in(DType::f16), ceilings), NoCeiling);
  EXPECT_THROW(limit_of(product_in(DType::qasymm16), ceilings), NoCeiling);
  expect_limit({.dtype = DType::f16, .units = Units::matrix, .flops = 1e6, .bytes = 1e6}, "memory",
               1e5);
}

TEST_F(LimitTest, AsksOnlyForWhatItNeeds) {
  limit_of({.dtype = DType::f16, .flops = 1e6, .bytes = 1e6}, ceilings);
  EXPECT_EQ(ceilings.asked, (std::set<std::string>{"memory", "f32"}));
}

Demand demand_of_line(const std::string& line) {
  static const Catalogue catalogue = built_in_ops();
  return demand_of(parse_case(line, {catalogue}).value(), /*cold=*/false);
}

TEST(Demand, ProductsSuitMatrixUnits) {
  for (const char* line :
       {"matmul f16:4x4 f16:4x4", "fully_connected f16:4x4 f16:4x4",
        "conv2d f16:1x4x4x4 f16:4x1x1x4", "attention f16:1x1x4x4 f16:1x1x4x4 f16:1x1x4x4"}) {
    EXPECT_EQ(demand_of_line(line).units, Units::matrix) << line;
  }
  EXPECT_EQ(demand_of_line("softmax f16:4x4").units, Units::vector);
}

TEST(Demand, LeavesOutOperationsThatAKernelMaySkip) {
  // Along each side, 10 of the 12 taps are on the image.
  EXPECT_NEAR(demand_of_line("conv2d f32:1x4x4x1 f32:1x3x3x1 pad=1").flops, 2 * 100, 1e-9);
  EXPECT_NEAR(demand_of_line("conv2d_transpose f32:1x4x4x1 f32:1x3x3x1 pad=1").flops, 200, 1e-9);
  EXPECT_EQ(demand_of_line("conv2d_transpose f32:1x4x4x1 f32:1x2x2x1 stride=2").flops, 2 * 64);
  EXPECT_EQ(demand_of_line("max_pool2d f32:1x10x10x1 window=9").flops, 4);
  EXPECT_EQ(demand_of_line("lrn f32:1x1x1x100 size=51").flops, 600);
}

TEST(Demand, LeavesOutBytesThatNoOutputNeeds) {
  const std::map<std::string, double> elements = {
      {"conv2d f32:1x8x8x1 f32:1x1x1x1 stride=2", 16 + 1 + 16},
      {"conv2d f32:1x8x8x1 f32:1x3x3x1 stride=2 pad=1", 64 + 9 + 16},
      {"max_pool2d f32:1x8x8x1 window=2 stride=4", 16 + 4},
      {"resize f32:1x8x8x1 sizes=2,2", 4 + 4},
      {"pad f32:100 before=-90 after=1", 10 + 11},
      {"select bool:4x1 f32:4x8 f32:4x8", 1 + 32 + 32},
      {"attention f32:1x1x2x4 f32:1x1x8x4 f32:1x1x8x4 causal=true", 4 * 8},
      // Two draws from two rows meet one and a half of them.
      {"gather f32:2x100 s32:2 axis=0", 150 + 2 + 200},
  };
  for (const auto& [line, count] : elements) {
    EXPECT_EQ(demand_of_line(line).bytes, 4 * count) << line;
  }
}

}  // namespace
}  // namespace assay
