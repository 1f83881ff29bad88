#include <gtest/gtest.h>

#include <map>
#include <set>

#include "datasets/fills.h"
#include "datasets/suite.h"
#include "reference/catalogue.h"
#include "validation/expectation.h"
#include "validation/fuzzing/mutation.h"
#include "validation/shrink.h"
#include "validation/size_class.h"

namespace assay {
namespace {

const Catalogue& catalogue() {
  static const Catalogue ops = built_in_ops();
  return ops;
}

Case parsed(const std::string& line) { return parse_case(line, {catalogue()}).value(); }

std::vector<Case> suite_cases(const std::string& name) {
  Suite suite;
  for (const NamedSuite& named : built_in_suites(catalogue())) {
    if (named.name == name) named.build(suite);
  }
  std::vector<Case> cases;
  for (const std::string& line : suite.lines()) cases.push_back(parsed(line));
  return cases;
}

bool accepts(const Bounded& expected, const TensorType& type, double stored,
             Tolerance tolerance = {}) {
  Tensor actual(type);
  actual.set_stored(0, stored);
  return ElementRule(type.dtype, tolerance).error_ratio(expected, element_at(actual, 0)) <= 1;
}

TEST(Element, AFloatMayBeRoundedOnceFromWithinItsBound) {
  const TensorType half{DType::f16};
  EXPECT_TRUE(accepts({2048.9}, half, 2048));
  EXPECT_FALSE(accepts({2048.9}, half, 2050));
  EXPECT_TRUE(accepts({2048.9, 0.2}, half, 2050));
  EXPECT_TRUE(accepts({2048.9}, half, 2050, {.slack = 2}));
  EXPECT_TRUE(accepts({70000}, half, HUGE_VAL));
  EXPECT_FALSE(accepts({70000}, half, 65504));
  EXPECT_TRUE(accepts({5e-5}, half, 0));
  EXPECT_FALSE(accepts({7e-5}, half, 0));
}

TEST(Element, ASubnormalMayHaveBeenRoundedToF32First) {
  const double just_under_a_tie = 13.5 * 0x1p-133 - 0x1p-151;
  EXPECT_TRUE(
      accepts({just_under_a_tie, 0x1p-24 * just_under_a_tie}, {DType::bf16}, 14 * 0x1p-133));
  EXPECT_FALSE(accepts({just_under_a_tie}, {DType::bf16}, 14 * 0x1p-133));
}

TEST(Element, NanAndInfinityMatchOnlyThemselves) {
  const TensorType single{DType::f32};
  EXPECT_TRUE(accepts({NAN}, single, -NAN));
  EXPECT_FALSE(accepts({NAN, 1e30}, single, 0));
  EXPECT_FALSE(accepts({1, HUGE_VAL}, single, NAN));
  EXPECT_FALSE(accepts({HUGE_VAL, HUGE_VAL}, single, -HUGE_VAL));
  EXPECT_TRUE(accepts({.value = 1, .may_overflow = true}, single, HUGE_VAL));
}

TEST(Element, AnIntegerMayDifferOnlyNearATie) {
  const TensorType quantized{DType::qasymm8, {}, {{0.5}, {11}}};
  EXPECT_TRUE(accepts({1.2}, quantized, 14));
  EXPECT_FALSE(accepts({1.1}, quantized, 14));
  EXPECT_TRUE(accepts({1000}, quantized, 255));
  const Tolerance strict{.requantizes = false};
  EXPECT_TRUE(accepts({1.25}, quantized, 13, strict));
  EXPECT_FALSE(accepts({1.25}, quantized, 14, strict));
  EXPECT_TRUE(accepts({NAN}, quantized, 11, strict));
  EXPECT_FALSE(accepts({NAN}, quantized, 0, strict));
}

TEST(Element, AValueFarPastTheRangeMustSaturateWhateverItsBound) {
  const TensorType quantized{DType::qasymm8, {}, {{0.05}, {128}}};
  EXPECT_TRUE(accepts({1e12, 1e5}, quantized, 255));
  EXPECT_FALSE(accepts({1e12, 1e5}, quantized, 254));
  EXPECT_FALSE(accepts({1e12, 1e5}, quantized, 0));
  EXPECT_TRUE(accepts({-1e12, 1e5}, quantized, 0));
  EXPECT_FALSE(accepts({-1e12, 1e5}, quantized, 255));
  EXPECT_TRUE(accepts({1e12, 2e12}, quantized, 0));
  // In steps, both the value and its bound overflow a double.
  EXPECT_TRUE(accepts({-1e308, 1e307}, quantized, 0));
  EXPECT_FALSE(accepts({-1e308, 1e307}, quantized, 255));
}

// The verdict on the oracle's own values, after `distort`.
Verdict verdict_on(const std::string& line, const std::function<double(const Bounded&)>& distort) {
  const Case test_case = parsed(line);
  Expectation expectation(test_case, Contract(), 1);
  std::vector<Tensor> actual{Tensor(test_case.signature.outputs[0])};
  const Signature& signature = test_case.signature;
  const Call call{expectation.inputs(), signature.params, signature.outputs};
  const Oracle oracle = test_case.op->oracle(call);
  for (int64_t i = 0; i < actual[0].size(); ++i) actual[0].set_real(i, distort(oracle(0, i)));
  return expectation.judge(actual);
}

TEST(Statistics, CloseTheBandThatTheWorstCaseLeaves) {
  const std::string line = "reduce_sum f32:256x1024 axes=1 fill=uniform";
  Random random(1);
  EXPECT_EQ(verdict_on(line, [](const Bounded& sum) { return sum.value; }).status, Status::pass);
  const Verdict noisy = verdict_on(
      line, [&](const Bounded& sum) { return sum.value + random.real(-9, 9) * sum.rms; });
  EXPECT_NE(noisy.message.find("RMS"), std::string::npos) << noisy.message;
  const Verdict biased =
      verdict_on(line, [](const Bounded& sum) { return sum.value + 1.2 * sum.rms; });
  EXPECT_NE(biased.message.find("biased"), std::string::npos) << biased.message;
}

TEST(Statistics, CountARepeatedRoundingOnce) {
  for (const char* line : {"fully_connected f16:64x4 f16:16x4 clamp=2.0009,inf fill=uniform",
                           "depthwise_conv2d f16:1x1x16x1 f16:1x3x1x13 pad=1,0,1,0 "
                           "clamp=-inf,-1.94 fill=uniform seed=966628"}) {
    EXPECT_EQ(verdict_on(line, [](const Bounded& sum) { return sum.value; }).status, Status::pass)
        << line;
  }
}

// Where elements share bytes, it is work to get at them.
double undecoded(const Tensor& input, int64_t index) {
  if (info_of(input.dtype()).block_elements == 1) return input.stored(index % input.size());
  return std::to_integer<int>(input.bytes()[index % input.bytes().size()]);
}

std::vector<Tensor> lazy_outputs(const std::string& kind, const Case& fitted, const Tensor& input) {
  std::vector<Tensor> outputs;
  for (const TensorType& type : fitted.signature.outputs) {
    Tensor& output = outputs.emplace_back(type);
    for (int64_t i = 0; i < output.size(); ++i) {
      if (kind == "real zeros") output.set_real(i, 0);
      if (kind == "NaN") output.set_real(i, NAN);
      if (kind == "a copy" && input.size() > 0) output.set_stored(i, undecoded(input, i));
    }
  }
  return outputs;
}

TEST(Catalogue, LazyOutputsAreRejectedForEveryOpAndDType) {
  std::map<std::pair<std::string, DType>, std::set<std::string>> unrejected;
  for (const Op& op : catalogue().ops()) {
    for (const DType dtype : op.dtypes) {
      unrejected[{op.name, dtype}] = {"zero bytes", "real zeros", "NaN", "a copy"};
    }
  }
  for (Case& test_case : suite_cases("precommit")) {
    std::set<std::string>& kinds = unrejected[{test_case.op->name, case_dtype(test_case)}];
    if (kinds.empty()) continue;
    fit_outputs(test_case);
    Expectation expectation(test_case, Contract(), 1);
    std::erase_if(kinds, [&](const std::string& kind) {
      return expectation.judge(lazy_outputs(kind, test_case, expectation.inputs()[0])).status ==
             Status::fail;
    });
  }
  EXPECT_FALSE(unrejected.empty());
  for (const auto& [key, kinds] : unrejected) {
    EXPECT_EQ(kinds, std::set<std::string>()) << key.first << " " << name_of(key.second);
  }
}

TEST(Catalogue, EveryExampleAndEverySuiteParses) {
  for (const Op& op : catalogue().ops()) EXPECT_EQ(parsed(op.example).op, &op);
  for (const NamedSuite& named : built_in_suites(catalogue())) {
    EXPECT_EQ(suite_cases(named.name).empty(), named.name == "generated") << named.name;
  }
}

TEST(Catalogue, EveryOpHasAFamilyTheWordsOfABoundAndBenchmarks) {
  std::set<const Op*> benchmarked;
  for (const Case& test_case : suite_cases("operators")) {
    // An example is the last resort, and too small to time.
    const Op* op = test_case.op;
    if (canonical_line(test_case) != canonical_line(parsed(op->example))) benchmarked.insert(op);
  }
  for (const Op& op : catalogue().ops()) {
    EXPECT_NE(op.family, "") << op.name;
    EXPECT_NE(op.bound, "") << op.name;
    EXPECT_TRUE(benchmarked.contains(&op)) << op.name;
  }
}

TEST(Fuzzer, DrawsNewCasesThatRoundTripAndThatTheOracleTakes) {
  const std::vector<Case> starts = suite_cases("smoke");
  std::set<std::string> lines;
  const size_t draws = 10 * catalogue().ops().size();
  for (uint64_t number = 0; number < draws; ++number) {
    const Case& start = starts[number * starts.size() / draws];
    const Mutation recipe{.parent = std::make_shared<Parent>(Parent{start}),
                          .lightest_start = &start,
                          .seed = Random(number).bits()};
    Case drawn = draw_case(recipe, catalogue()).test_case;
    ASSERT_EQ(complete_line(draw_case(recipe, catalogue()).test_case), complete_line(drawn));
    ASSERT_LE(size_class(drawn), SizeClass::cheap) << complete_line(drawn);
    fit_outputs(drawn);
    ASSERT_EQ(complete_line(parsed(complete_line(drawn))), complete_line(drawn));
    Expectation expectation(drawn, Contract(), 1);
    expectation.judge(lazy_outputs("zero bytes", drawn, expectation.inputs()[0]));
    lines.insert(canonical_line(drawn));
  }
  const size_t repeats = draws - lines.size();
  EXPECT_LE(repeats, draws / 40);
}

TEST(Shrink, FindsAFaultAtOneResidue) {
  const auto fails = [](const Case& tried) {
    const Signature& signature = tried.signature;
    const std::vector<int64_t>& axes = signature.params.integers("axes");
    return !axes.empty() && signature.inputs[0].shape[axes.back()] % 16 == 9;
  };
  const Shrunk shrunk = shrink(parsed("reduce_sum f32:3x7x1049 axes=2 keep_dims=false fill=exact"),
                               catalogue(), fails, [] { return true; })
                            .value();
  EXPECT_EQ(canonical_line(shrunk.smallest), "reduce_sum f32:9 axes=0 keep_dims=true fill=exact");
  EXPECT_EQ(shrunk.remark, "passes at 8");
}

}  // namespace
}  // namespace assay
