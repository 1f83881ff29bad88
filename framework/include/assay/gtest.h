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

class ResultsMatcher {
 public:
  using is_gtest_matcher = void;
  using Property = bool (CaseResults::*)() const;

  ResultsMatcher(Property property, const char* words) : property_(property), words_(words) {}

  bool MatchAndExplain(const CaseResults& results, std::ostream* /*explanation*/) const {
    return (results.*property_)();
  }
  void DescribeTo(std::ostream* stream) const { *stream << words_; }
  void DescribeNegationTo(std::ostream* stream) const { *stream << "not (" << words_ << ")"; }

 private:
  Property property_;
  const char* words_;
};

// A case that the kernel declines does not pass.
inline ResultsMatcher Passes() { return {&CaseResults::passed, "passes"}; }
inline ResultsMatcher Declines() { return {&CaseResults::declined, "is declined"}; }

// Fails the running test for each failure. Otherwise skips it if the case was declined, or fails
// in a way that is known.
inline void expect_pass_or_skip(const CaseResults& checked) {
  for (const Result& result : checked.results) {
    if (is_failure(result.status) && result.known.empty()) ADD_FAILURE() << result;
  }
  if (testing::Test::HasFailure()) return;
  for (const Result& result : checked.results) {
    if (result.status == Status::unsupported) GTEST_SKIP() << result.message;
    if (!result.known.empty()) GTEST_SKIP() << "known failure: " << result.known;
  }
}

}  // namespace assay
