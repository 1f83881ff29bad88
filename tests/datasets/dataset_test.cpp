
#include <assay/dataset.h>

#include <gtest/gtest.h>

#include <set>

#include "datasets/fills.h"
#include "framework/case/case_line.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

using Lines = std::vector<std::string>;

TEST(Dataset, Combines) {
  const Dataset a = axis("a", {"x", "y"});
  const Dataset n = range("n", 1, 2);
  EXPECT_EQ(lines("{a}{n}", a * n), (Lines{"x1", "x2", "y1", "y2"}));
  EXPECT_EQ(lines("{a}{n}", zip(a, n)), (Lines{"x1", "y2"}));
  EXPECT_EQ(lines("{n}", n + axis("n", {7})), (Lines{"1", "2", "7"}));
  EXPECT_EQ(lines("{n}", filter(n, [](const Row& row) { return row.integer("n") > 1; })),
            Lines{"2"});
  EXPECT_THROW(zip(a, range("n", 1, 3)), std::logic_error);
  EXPECT_THROW(a * a, std::logic_error);
  EXPECT_THROW(lines("{b}", a), std::logic_error);
}

TEST(Dataset, AllPairsMeetInFewRows) {
  const Lines names = {"a", "b", "c", "d", "e"};
  const std::vector<int64_t> sizes = {3, 5, 2, 4, 4};
  std::vector<Dataset> factors;
  for (size_t i = 0; i < names.size(); ++i) factors.push_back(range(names[i], 1, sizes[i]));
  const Dataset covering = all_pairs(factors);
  EXPECT_LE(covering.rows.size(), 30U);
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Lines pairs = lines("{" + names[i] + "} {" + names[j] + "}", covering);
      EXPECT_EQ(std::ssize(std::set(pairs.begin(), pairs.end())), sizes[i] * sizes[j]);
    }
  }
}

class Fills : public testing::Test {
 protected:
  Case parsed(const std::string& line) const { return parse_case(line, {catalogue_}).value(); }
  std::string values(const std::string& line, uint64_t seed, int draw = 0, size_t input = 0) const {
    return values_text(make_inputs(parsed(line), seed, draw)[input]);
  }

 private:
  Catalogue catalogue_ = built_in_ops();
};

// Stored reproducers rely on these never changing.
TEST_F(Fills, AreTheSameEverywhere) {
  EXPECT_EQ(values("abs f32:3 fill=uniform", 1), "0.30744177,-0.41491356,-0.5753481");
  EXPECT_EQ(values("abs qasymm8@0.5,3:3 fill=uniform", 1), "187,10,90");
}

TEST_F(Fills, DependOnTheSeedAndTheDrawButNotOnLabels) {
  const std::string line = "fully_connected f32:2x8 f32:3x8 fill=uniform";
  EXPECT_NE(values(line, 1), values(line, 2));
  EXPECT_EQ(values(line + " seed=2 name=a count=3", 1), values(line, 2));
  EXPECT_NE(values(line, 1, 0), values(line, 1, 1));
  EXPECT_EQ(values(line, 1, 0, 1), values(line, 1, 1, 1)) << "a constant keeps its values";
}

TEST_F(Fills, EveryValueHoldsEachBitPattern) {
  for (const int draw : {0, 1}) {
    const Tensor x = make_inputs(parsed("exp f16:65536 fill=every_value"), 1, draw)[0];
    std::set<int64_t> patterns;
    for (int64_t i = 0; i < x.size(); ++i) patterns.insert(x.integer(i));
    EXPECT_EQ(patterns.size(), 65536U);
  }
}

TEST_F(Fills, TakeAnEmptyTensorWithPerChannelScales) {
  EXPECT_EQ(values("quantize f32:2x0 axis=0 out=qsymm8@1/2 fill=halves", 1), "");
  EXPECT_EQ(values("dequantize qsymm8@1/2:2x0 axis=0 fill=positive", 1), "");
}

TEST_F(Fills, AFittedOutputCoversItsValues) {
  Case sum = parsed("reduce_sum qasymm8@0.5,0:4x100 axes=1 fill=maximum");
  fit_outputs(sum);
  Tensor y(sum.signature.outputs[0]);
  y.set_real(0, 12750);
  EXPECT_GT(y.integer(0), 180);
  EXPECT_LT(y.integer(0), 255);
}

}  // namespace
}  // namespace assay
