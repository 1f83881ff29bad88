#include <assay/gtest.h>

#include <set>

namespace assay {
namespace {

Kernel unruly(const std::string& name) {
  return Kernel({.plugin = PLUGINS "/unruly.so", .name = name, .repetitions = 3});
}

TestCase only(const std::string& line) { return cases({line}).for_checking().at(0); }

const char* const small_add = "add f32:9 f32:9 fill=uniform";

TEST(CaseSet, GivesEveryFillForCheckingAndTheFirstForTiming) {
  const CaseSet set = cases("relu f32:{n}", axis("n", {3, 5, 3}));
  const std::vector<TestCase> timed = set.for_timing();
  ASSERT_EQ(timed.size(), 2U);
  EXPECT_EQ(timed[1].line, "relu f32:5 fill=uniform");

  std::set<std::string> names;
  for (const TestCase& test_case : set.for_checking()) {
    EXPECT_TRUE(names.insert(test_case.name).second) << test_case.name;
  }
  EXPECT_GT(names.size(), timed.size());
}

TEST(CaseSet, IsNarrowedAsTheCommandLineIs) {
  std::set<std::string> kinds;
  for (const TestCase& each : suite("smoke").op("re?u").op("exp").dtype("F16").for_checking()) {
    kinds.insert(each.op + " " + each.dtype);
  }
  EXPECT_EQ(kinds, (std::set<std::string>{"exp f16", "relu f16"}));
  EXPECT_EQ(cases("relu f32:{n}", range("n", 8, 12)).filter(":1[01] ").for_timing().size(), 2U);
  EXPECT_EQ(cases_in("tests/cli/format_1.cases").for_timing().size(), 9U);
}

TEST(CaseSet, IsNeverEmpty) {
  EXPECT_THROW(suite("smok").for_checking(), InputError);
  EXPECT_THROW(suite("smoke").op("relu").dtype("s64").for_checking(), InputError);
  EXPECT_THROW(cases("relu f32:{n}", Dataset()).for_checking(), InputError);
}

TEST(Check, ADeclinedCaseIsNoPass) {
  const Kernel kernel = unruly("correct");
  EXPECT_THAT(check(kernel, only(small_add)), Passes());
  const CaseResults lacking = check(kernel, only("relu f32:9 fill=uniform"));
  EXPECT_THAT(lacking, Declines());
  EXPECT_FALSE(lacking.passed());
}

TEST(Check, ACrashEndsOnlyTheWorker) {
  const Kernel kernel = unruly("aborts");
  for (int repeat = 0; repeat < 2; ++repeat) {
    const CaseResults checked = check(kernel, only(small_add));
    EXPECT_FALSE(checked.passed() || checked.declined());
    EXPECT_EQ(checked.results.at(0).status, Status::crash);
    EXPECT_EQ(checked.results.at(0).shrunk, "add f32:scalar f32:scalar fill=uniform");
  }
}

TEST(Check, OneWrongKernelAmongSeveralIsNoPass) {
  const CaseResults checked = check(unruly("c[ho]*"), only(small_add));
  EXPECT_EQ(checked.results.back().status, Status::pass);
  EXPECT_FALSE(checked.passed());
}

TEST(Check, RefusesAKernelThatIsNotThere) {
  EXPECT_THROW(check(unruly("corect"), only(small_add)), InputError);
  EXPECT_THROW(check(Kernel({.plugin = "absent.so"}), only(small_add)), InputError);
  EXPECT_THROW(check(Kernel({}), only(small_add)), InputError);
}

TEST(Measure, TimesOnlyWhatIsRight) {
  EXPECT_EQ(measure(unruly("correct"), only(small_add)).results.at(0).samples_ns.size(), 3U);
  const Result wrong = measure(unruly("changes_input"), only(small_add)).results.at(0);
  EXPECT_EQ(wrong.status, Status::fail);
  EXPECT_EQ(wrong.median_ns, 0);
}

TEST(Ops, JoinTheSuitesOfFixtures) {
  EXPECT_THROW(suite("smoke").op("softsign").for_checking(), InputError);
  load_ops(PLUGINS "/softsign_ops.so");
  EXPECT_EQ(suite("smoke").op("softsign").for_checking().at(0).dtype, "f32");
  add_ops({.cases = {"softsign f32:12345"}});
  EXPECT_EQ(suite("operators").op("softsign").filter(":12345 ").for_timing().size(), 1U);
}

TEST(Kernel, IsHeldToAContractAndIsToldWhichOneItNeeds) {
  const TestCase test_case = only("exp f32:100 fill=uniform");
  KernelOptions options{
      .plugin = PLUGINS "/approximate.so", .name = "rough", .suggest_seconds = 60};
  const Result failure = check(Kernel(options), test_case).results.at(0);
  EXPECT_EQ(failure.suggested_contract, "ulp=160");
  options.contract = failure.suggested_contract;
  EXPECT_THAT(check(Kernel(options), test_case), Passes());
}

}  // namespace
}  // namespace assay
