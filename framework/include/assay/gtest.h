// assay in your own GoogleTest binary. Link assay::assay, and your own GoogleTest.
#pragma once

#include <assay/kernel.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

namespace assay {

class KernelTest : public testing::TestWithParam<TestCase> {};

// Lets a CaseSet be the third argument of INSTANTIATE_TEST_SUITE_P.
template <>
struct CaseSetAs<decltype(testing::ValuesIn(std::vector<TestCase>()))> {
  static auto convert(const CaseSet& cases) {
    try {
      return testing::ValuesIn(cases.for_checking());
    } catch (const InputError& error) {
      exit_on(error);
    }
  }
};

// The fourth argument of INSTANTIATE_TEST_SUITE_P.
inline std::string case_name(const testing::TestParamInfo<TestCase>& info) {
  return info.param.name;
}

// These mark the running test as skipped, and go on.
inline void skip_as_vacuous() { GTEST_SKIP() << "vacuous: a useless output would have passed too"; }
inline void skip_as_declined_draw() { GTEST_SKIP() << "the kernel declines this generated case"; }

class ResultsMatcher {
 public:
  using is_gtest_matcher = void;
  using Property = bool (*)(const CaseResults&);

  ResultsMatcher(Property property, const char* words) : property_(property), words_(words) {}

  bool MatchAndExplain(const CaseResults& results, std::ostream* /*explanation*/) const {
    return property_(results);
  }
  void DescribeTo(std::ostream* stream) const { *stream << words_; }
  void DescribeNegationTo(std::ostream* stream) const { *stream << "not (" << words_ << ")"; }

 private:
  Property property_;
  const char* words_;
};

// A case that the kernel declines does not pass. A vacuous check skips the test, and so does a
// generated case that is declined, since nobody asked for that very case.
inline ResultsMatcher Passes() {
  const auto passes = [](const CaseResults& results) {
    const bool is_declined_draw = results.declined() && results.results.front().generated;
    if (is_declined_draw) skip_as_declined_draw();
    if (results.vacuous()) skip_as_vacuous();
    return results.passed() || results.vacuous() || is_declined_draw;
  };
  return {passes, "passes"};
}

inline ResultsMatcher Declines() {
  return {[](const CaseResults& results) { return results.declined(); }, "is declined"};
}

// Fails the running test for each failure. Otherwise skips it if the case was declined, its check
// was vacuous, or it fails in a way that is known.
inline void expect_pass_or_skip(const CaseResults& checked) {
  for (const Result& result : checked.results) {
    if (is_failure(result.status) && result.known.empty()) ADD_FAILURE() << result;
  }
  if (testing::Test::HasFailure()) return;
  if (checked.vacuous()) skip_as_vacuous();
  for (const Result& result : checked.results) {
    if (result.status == Status::unsupported) GTEST_SKIP() << result.message;
    if (!result.known.empty()) GTEST_SKIP() << "known failure: " << result.known;
  }
}

}  // namespace assay
