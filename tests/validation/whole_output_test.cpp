#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "tests/validation/judging.h"
#include "validation/runs.h"
#include "validation/size_class.h"

namespace assay {
namespace {

const Contract narrow{.narrow_accumulator = true};

bool mentions(const Verdict& verdict, const std::string& words) {
  return verdict.message.find(words) != std::string::npos;
}

TEST(WholeOutputs, ThreeWrongElementsAmongTenMillionAreCounted) {
  Judging judging("relu f32:2500x4000 fill=uniform");
  const Verdict passed = judging.verdict();
  EXPECT_EQ(passed.status, Status::pass);
  EXPECT_EQ(passed.sampled, 0);
  for (const int64_t index : {1'234'567, 1'238'569, 7'654'321})
    judging.outputs[0].set_real(index, 2);
  const Verdict failed = judging.verdict();
  EXPECT_EQ(failed.wrong_elements, 3);
  EXPECT_TRUE(mentions(failed, "3 of 10000000 elements are wrong; the worst is [308,2567]"))
      << failed.message;
  EXPECT_EQ(std::ranges::count(failed.error_map, 'X'), 2);
}

// Takes the last 16 terms from the 8x8 tile at [8,16] of a matmul.
void lose_terms(Judging& judging) {
  const Tensor& a = judging.expectation.inputs()[0];
  const Tensor& b = judging.expectation.inputs()[1];
  const int64_t depth = b.shape()[0];
  const int64_t columns = b.shape()[1];
  Tensor& y = judging.outputs[0];
  for (int64_t row = 8; row < 16; ++row) {
    for (int64_t column = 16; column < 24; ++column) {
      double lost = 0;
      for (int64_t k = depth - 16; k < depth; ++k) {
        lost += a.real(row * depth + k) * b.real(k * columns + column);
      }
      y.set_real(row * columns + column, y.real(row * columns + column) - lost);
    }
  }
}

TEST(WholeOutputs, ATileThatLostSixteenTermsFails) {
  for (const char* operands : {"f32:64x4096 f32:4096x256", "f32:64x65536 f32:65536x256",
                               "f16:64x32768 f16:32768x256", "bf16:64x32768 bf16:32768x256"}) {
    Judging judging(std::string("matmul ") + operands + " fill=uniform");
    EXPECT_EQ(judging.verdict().status, Status::pass) << operands;
    lose_terms(judging);
    EXPECT_GT(judging.verdict().wrong_elements, 16) << operands;
  }
}

TEST(WholeOutputs, ANarrowAccumulatorPassesUntilATileLosesTerms) {
  Judging judging("matmul f16:48x4096 f16:4096x48 fill=uniform", narrow);
  const Tensor& a = judging.expectation.inputs()[0];
  const Tensor& b = judging.expectation.inputs()[1];
  for (int64_t index = 0; index < judging.outputs[0].size(); ++index) {
    double sum = 0;
    for (int64_t k = 0; k < 4096; ++k) {
      sum = round_to(DType::f16, sum + a.real(index / 48 * 4096 + k) * b.real(k * 48 + index % 48));
    }
    judging.outputs[0].set_real(index, sum);
  }
  const Verdict honest = judging.verdict();
  EXPECT_EQ(honest.status, Status::pass) << honest.message;
  EXPECT_FALSE(honest.vacuous);
  lose_terms(judging);
  const Verdict faulty = judging.verdict();
  EXPECT_TRUE(mentions(faulty, "8x8 tile at [8,16]")) << faulty.message;
}

// As the matrix unit of a GPU does, whose errors do not cancel.
TEST(WholeOutputs, AnF32SumMayBeTruncatedAfterEachFewTerms) {
  constexpr int64_t depth = 16384;
  Judging judging("matmul f16:32x16384 f16:16384x32 fill=uniform");
  const Tensor& a = judging.expectation.inputs()[0];
  const Tensor& b = judging.expectation.inputs()[1];
  for (int64_t index = 0; index < judging.outputs[0].size(); ++index) {
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += a.real(index / 32 * depth + k) * b.real(k * 32 + index % 32);
      if (k % 4 == 3) sum = std::bit_cast<double>(std::bit_cast<uint64_t>(sum) >> 29 << 29);
    }
    judging.outputs[0].set_real(index, sum);
  }
  const Verdict verdict = judging.verdict();
  EXPECT_EQ(verdict.status, Status::pass) << verdict.message;
}

// A case of an op that claims to be too costly for its oracle.
class Sampling : public testing::Test {
 protected:
  std::unique_ptr<Judging> judging_of(const std::string& line) {
    Case test_case = fitted_case(line);
    const std::vector<Tensor> right = Judging(test_case).outputs;
    op_ = *test_case.op;
    op_.cost = [](const Signature&) { return Cost{.flops = 1e14}; };
    test_case.op = &op_;
    auto judging = std::make_unique<Judging>(test_case);
    judging->outputs = right;
    return judging;
  }

 private:
  Op op_;
};

TEST_F(Sampling, SaysSoAndFindsEveryPoisonedOrInfiniteFloat) {
  const auto judging = judging_of("neg f32:300000 fill=uniform");
  const Verdict passed = judging->verdict();
  EXPECT_EQ(passed.status, Status::pass);
  EXPECT_GE(passed.sampled, 200);
  Tensor& y = judging->outputs[0];
  const CanaryBits& poison = info_of(DType::f32).canary;
  y.set_integer(100'001, static_cast<int64_t>(poison.nan | 2));
  y.set_integer(150'001, static_cast<int64_t>(poison.finite | poison.sign | 2));
  y.set_real(200'001, INFINITY);
  EXPECT_EQ(judging->verdict().wrong_elements, 3);
}

TEST_F(Sampling, AcceptsTheNansThatTheOracleExpects) {
  EXPECT_EQ(judging_of("sqrt f32:300000 fill=uniform")->verdict().status, Status::pass);
}

TEST_F(Sampling, FindsUnwrittenBytes) {
  const auto judging = judging_of("neg qasymm8@0.5,128:300000 fill=exact");
  std::vector<Tensor> second = judging->outputs;
  judging->outputs[0].set_integer(100'001, 0xA2);
  second[0].set_integer(100'001, 0x62);
  EXPECT_NE(judging->expectation.difference(judging->outputs, second, /*deterministic=*/false), "");
  for (int64_t index = 200'001; index < 200'005; ++index)
    judging->outputs[0].set_integer(index, 0xA2);
  EXPECT_EQ(judging->verdict().status, Status::fail);
}

TEST(Runs, ACaseOfAnySizeIsRepeated) {
  for (const char* line : {"relu f32:9", "relu f32:9000000", "relu f32:30000000",
                           "relu f32:90000000", "relu f32:900000000"}) {
    const std::vector<CheckedRun> runs = choose_runs(fitted_case(line), {}, /*sanitized=*/false);
    EXPECT_EQ(std::ranges::count_if(runs, &CheckedRun::repeats_first), 1) << line;
  }
}

TEST(Memory, CoversEachCopyOfTheTensors) {
  constexpr double gibibyte = 1 << 30;
  // Three copies of the input, and three of the output.
  EXPECT_GE(memory_needed(fitted_case("relu u8:2147483648")), 12 * gibibyte);
  EXPECT_LT(memory_needed(fitted_case("relu f32:1000")), 1 << 20);
}

TEST(Vacuity, ATrueAnswerOfZerosOrNansIsAPlainPass) {
  for (const char* line :
       {"relu f32:9 fill=negative", "relu f32:1 fill=negative", "relu f32:3x0 fill=uniform",
        "relu qasymm8@1,9:9 fill=negative out=qasymm8@1,9", "exp f16:2=-12,-200", "exp f32:1=-100",
        "sqrt f32:9 fill=negative", "less f32:2=1,2 f32:2=0,0", "relu f32:9 fill=positive"}) {
    const Verdict verdict = Judging(line).verdict();
    EXPECT_EQ(verdict.status, Status::pass) << line;
    EXPECT_FALSE(verdict.vacuous) << line;
  }
}

TEST(Vacuity, AnAnswerThatTheBoundSwallowsIsVacuous) {
  for (const char* line : {"layer_norm f32:4x33 f32:33 fill=maximum",  // nothing is compared
                           "reduce_sum f32:3=1e30,-1e30,1",            // one element
                           "reduce_sum f32:2=1e30,-1e30"}) {           // zero, or anything else
    EXPECT_TRUE(Judging(line).verdict().vacuous) << line;
  }
  EXPECT_TRUE(Judging("tanh f32:99 fill=uniform", {.slack = 1e9}).verdict().vacuous);
  EXPECT_FALSE(Judging("tanh f32:99 fill=uniform", {.slack = 1e3}).verdict().vacuous);
}

TEST(Vacuity, ASumThatMayOverflowStillRejectsAWrongNumber) {
  Judging judging("reduce_sum f32:3=3e38,3e38,-3e38");
  EXPECT_FALSE(judging.verdict().vacuous);
  judging.outputs[0].set_real(0, 2.9e38);
  EXPECT_EQ(judging.verdict().status, Status::fail);
}

TEST(Vacuity, TheStatisticsCount) {
  // Each element's bound is larger than its value.
  Judging judging("fully_connected bf16:1x4096 bf16:1024x4096 fill=uniform", narrow);
  EXPECT_FALSE(judging.verdict().vacuous);
  const Verdict zeros = judging.expectation.judge(zero_outputs(judging.test_case));
  EXPECT_TRUE(mentions(zeros, "RMS")) << zeros.message;
}

TEST(Slack, AppliesBeforeAClampAndNeverPassesIt) {
  const auto status_of = [](const std::string& line, double slack, double value) {
    Judging judging(line, {.slack = slack});
    judging.outputs[0].set_real(0, value);
    return judging.verdict().status;
  };
  // The sum is -0.001, and its bound about 1e-7.
  const std::string layer = "fully_connected f32:1x2=0.5,-0.501 f32:1x2=1,1 clamp=0,inf";
  EXPECT_EQ(status_of(layer, 1e5, 0.005), Status::pass);
  EXPECT_EQ(status_of(layer, 1e3, 0.005), Status::fail);
  EXPECT_EQ(status_of(layer, 1e5, -0.001), Status::fail);
  // The left edge is at -0.001 before it is clipped to the image.
  const std::string box =
      "bbox_transform f32:1x4=-0.001,1,5,5 f32:1x4=0,0,0,0 s32:1=0 f32:1x2=10,10";
  EXPECT_EQ(status_of(box, 1e4, 0.005), Status::pass);
  EXPECT_EQ(status_of(box, 1e2, 0.005), Status::fail);
}

TEST(Subnormals, WhatLiesBetweenAValueAndItsFlushIsRight) {
  Judging judging("mul f32:1=1e-20 f32:1=1e-19");
  judging.outputs[0].set_real(0, 0.6e-39);
  EXPECT_EQ(judging.verdict().status, Status::pass);
  judging.outputs[0].set_real(0, 1.4e-39);
  EXPECT_EQ(judging.verdict().status, Status::fail);
}

TEST(Subnormals, ARationalErfMayRoundItsNumerator) {
  for (const double error : {2e-43, -2e-43, 2e-41}) {
    Judging judging("erf f32:4=1e-41,5e-39,2e-38,-3.9e-38");
    Tensor& y = judging.outputs[0];
    for (int64_t i = 0; i < y.size(); ++i) y.set_real(i, y.real(i) + error);
    EXPECT_EQ(judging.verdict().status, error < 1e-42 ? Status::pass : Status::fail) << error;
  }
}

TEST(Messages, ShowTheInputsOfAnElementwiseOp) {
  const auto message = [](const std::string& line) {
    Judging judging(line);
    judging.outputs[0].set_real(1, 99);
    return judging.verdict().message;
  };
  EXPECT_TRUE(message("neg f32:2=1,0.25").ends_with("got 99, expected -0.25 for x = 0.25"));
  EXPECT_TRUE(message("add s32:2x1=1,2 s32:2=10,20").ends_with("expected 21 for a = 1, b = 20"));
}

}  // namespace
}  // namespace assay
