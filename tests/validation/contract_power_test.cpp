// Under every word of every op, the true outputs pass and outputs of zeros do not.
#include <gtest/gtest.h>

#include <map>

#include "tests/validation/contract_lines.h"
#include "validation/turns.h"
#include "validation/withholding.h"

namespace assay {
namespace {

bool rejects_zeros(const Case& test_case, const Contract& contract) {
  const std::vector<Tensor> zeros = zero_outputs(test_case);
  Expectation ordinary(test_case, contract, 1);
  if (!passes(ordinary, zeros)) return true;
  const Turns turns(test_case, contract, 1, Pace::native);
  for (int64_t number = 0; number < turns.count(); ++number) {
    Expectation turn(test_case, contract, turns.inputs(number));
    if (!passes(turn, zeros)) return true;
  }
  return false;
}

class EachOp : public testing::TestWithParam<std::string> {};

TEST_P(EachOp, PassesItsTrueOutputsAndRejectsZerosUnderEachWord) {
  const Op& op = built_in_catalogue().at(GetParam());
  std::vector<Case> cases;
  for (const DType dtype : tested_dtypes) {
    if (op.dtypes.contains(dtype)) cases.push_back(case_in(dtype, op.example));
  }
  if (cases.empty()) cases.push_back(case_in(DType::f32, op.example));
  for (const Case& test_case : cases) {
    for (const std::string& words : single_words(op, case_dtype(test_case))) {
      SCOPED_TRACE(canonical_line(test_case) + " under " + words);
      const Contract contract = contract_for(words, test_case);
      ASSERT_EQ(reason_to_withhold(test_case, contract), "");
      const Verdict verdict = Judging(test_case, contract).verdict();
      EXPECT_EQ(verdict.status, Status::pass) << verdict.message;
      EXPECT_TRUE(rejects_zeros(test_case, contract));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, EachOp, testing::ValuesIn(built_in_catalogue().names()),
                         [](const auto& info) { return info.param; });

// These two take `accumulator` but have no turns.
TEST(NarrowAccumulator, LeavesOrdinaryInputsTheirPowerWhereThereAreNoTurns) {
  const std::map<std::string, std::string> long_lines = {
      {"reduce_prod", "reduce_prod f32:3x4099 axes=1 fill=signs"},
      {"roi_align", "roi_align f32:1x40x40x3 f32:6x4 s32:6 fill=negative"}};
  for (const Op& op : built_in_catalogue().ops()) {
    if (!op.contract_words.accumulator || op.sums) continue;
    ASSERT_TRUE(long_lines.contains(op.name)) << op.name;
    for (const DType dtype : {DType::f16, DType::bf16}) {
      const Case test_case = case_in(dtype, long_lines.at(op.name));
      SCOPED_TRACE(canonical_line(test_case));
      Judging judging(test_case, {.narrow_accumulator = true});
      EXPECT_EQ(judging.verdict().status, Status::pass);
      EXPECT_FALSE(passes(judging.expectation, zero_outputs(test_case)));
    }
  }
}

TEST(NarrowAccumulator, ALostFactorShowsAmongSigns) {
  const Case test_case = case_in(DType::bf16, "reduce_prod f32:32x4099 axes=1 fill=signs");
  for (const int64_t position : {0, 2049, 4098}) {
    Judging judging(test_case, {.narrow_accumulator = true});
    Tensor& y = judging.outputs[0];
    for (int64_t row = 0; row < y.size(); ++row) {
      y.set_real(row, y.real(row) / judging.expectation.inputs()[0].real(row * 4099 + position));
    }
    EXPECT_EQ(judging.verdict().status, Status::fail) << position;
  }
}

}  // namespace
}  // namespace assay
