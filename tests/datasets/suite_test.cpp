// What the suites give an op that is added to the catalogue.
#include "datasets/suite.h"

#include <assay/elementwise.h>
#include <assay/rounding.h>
#include <assay/schema.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "framework/case/case_line.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

using Lines = std::vector<std::string>;

Bounded halve(double x, const Call&) { return in_f32(x / 2); }
Bounded midpoint(double a, double b, const Call&) { return in_f32((a + b) / 2); }

class NewOp : public testing::Test {
 protected:
  void add(Op op) { catalogue_.add(std::move(op)); }

  // A built-in op under another name.
  Op copy_named(const std::string& name, const std::string& original) const {
    Op op = catalogue_.at(original);
    op.example = name + op.example.substr(original.size());
    op.name = name;
    return op;
  }

  // Each line of the op, less its name.
  Lines lines_of(const std::string& op, const std::string& suite_name) const {
    Suite suite;
    std::ranges::find(suites_, suite_name, &NamedSuite::name)->build(suite);
    Lines lines;
    for (const std::string& line : suite.lines()) {
      if (line.starts_with(op + " ")) lines.push_back(line.substr(op.size() + 1));
    }
    return lines;
  }

  // Throws if the op refuses a line.
  std::set<DType> dtypes_of(const std::string& op, const std::string& suite_name) const {
    std::set<DType> dtypes;
    for (const std::string& line : lines_of(op, suite_name)) {
      dtypes.insert(case_dtype(parse_case(op + " " + line, {catalogue_}).value()));
    }
    return dtypes;
  }

 private:
  Catalogue catalogue_ = built_in_ops();
  std::vector<NamedSuite> suites_ = built_in_suites(catalogue_);
};

TEST_F(NewOp, GetsTheCasesOfItsLikeInItsFamily) {
  for (const std::string original : {"gelu", "equal", "reduce_prod"}) {
    add(copy_named("my_" + original, original));
    for (const char* suite : {"precommit", "operators"}) {
      EXPECT_GT(lines_of(original, suite).size(), 1U);
      EXPECT_EQ(lines_of("my_" + original, suite), lines_of(original, suite)) << original;
    }
  }
}

TEST_F(NewOp, GetsOnlyTheDTypesThatItDeclares) {
  add(unary_op({.name = "halve", .function = halve, .dtypes = {DType::f32}}));
  add(binary_op({.name = "midpoint", .function = midpoint, .dtypes = {DType::f16}}));
  Op total = copy_named("total", "reduce_sum");
  total.dtypes = {DType::bf16};
  add(total);
  for (const char* suite : {"smoke", "nightly", "operators"}) {
    EXPECT_EQ(dtypes_of("halve", suite), std::set{DType::f32});
    EXPECT_EQ(dtypes_of("midpoint", suite), std::set{DType::f16});
    EXPECT_EQ(dtypes_of("total", suite), std::set{DType::bf16});
  }
}

TEST_F(NewOp, GetsADTypeThatItsFamilyDoesNotList) {
  for (const std::string original : {"abs", "add", "reduce_sum"}) {
    Op op = copy_named("my_" + original, original);
    op.dtypes = {DType::f32, DType::s16};
    add(op);
    EXPECT_EQ(dtypes_of(op.name, "smoke"), (std::set{DType::f32, DType::s16})) << original;
  }
}

TEST_F(NewOp, GetsItsUsualParametersWhereItCannotDoWithout) {
  add(binary_op({.name = "blend",
                 .function = midpoint,
                 .params = {real_param("weight", required, "")},
                 .dtypes = {DType::f32},
                 .hints = {.usual_params = "weight=0.3", .other_params = {"weight=2"}}}));
  EXPECT_EQ(lines_of("blend", "operators"), Lines{"weight=0.3 f32:512x1024 f32:512x1024"});
  EXPECT_EQ(dtypes_of("blend", "precommit"), std::set{DType::f32});
  EXPECT_EQ(std::ranges::count(lines_of("blend", "precommit"), "weight=2 f32:271 f32:271"), 1);
}

TEST_F(NewOp, GetsItsExampleIfNoFamilyHasACaseForIt) {
  for (const std::string family : {"", "movement"}) {
    Op op = copy_named("my_" + family, "abs");
    op.family = family;
    add(op);
    for (const char* suite : {"smoke", "precommit", "nightly", "operators"}) {
      EXPECT_EQ(lines_of(op.name, suite), Lines{"f32:3x17"}) << suite;
    }
  }
}

TEST_F(NewOp, IsBenchmarkedOnItsOwnLines) {
  Op op = copy_named("layer", "fully_connected");
  op.dtypes = {DType::f16, DType::qasymm8, DType::qsymm16};
  op.benchmarks = {"layer {dtype}:2x3 {dtype}:4x3 {bias}:4", "layer f32:1x1 f32:1x1"};
  add(op);
  EXPECT_EQ(lines_of("layer", "operators"),
            (Lines{"f16:2x3 f16:4x3 f16:4", "qasymm8@0.05,128:2x3 qasymm8@0.05,128:4x3 s32:4",
                   "f32:1x1 f32:1x1"}));
}

TEST_F(NewOp, OfAnUnknownFamilyIsRefusedWithTheNearest) {
  Op op = copy_named("mine", "abs");
  op.family = "unray";
  add(op);
  for (const char* suite : {"smoke", "operators"}) {
    try {
      lines_of("mine", suite);
      ADD_FAILURE() << suite;
    } catch (const InputError& error) {
      EXPECT_STREQ(error.what(), "the op mine: unknown family 'unray'; did you mean 'unary'?");
    }
  }
}

}  // namespace
}  // namespace assay
