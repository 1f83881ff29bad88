#include "validation/plan.h"

#include <gtest/gtest.h>

#include "reference/catalogue.h"
#include "validation/reproducer.h"
#include "validation/size_class.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

class Planning : public testing::Test {
 protected:
  Planning() {
    backends_[0].name = "mine";
    backends_[0].selection = {"--plugin", "my kernels.so"};
    backends_[0].kernels = {{.name = "any", .op = "relu"},
                            {.name = "half", .op = "relu", .dtypes = 1U << ASSAY_F16},
                            {.name = "exp", .op = "exp", .dtypes = 1U << ASSAY_F16}};
  }

  Case parsed(const std::string& line) const { return parse_case(line, {catalogue_}).value(); }

  Plan plan(const Words& lines, Coverage coverage, std::span<const Backend> unsanitized = {}) {
    CaseList list;
    for (const std::string& line : lines) list.cases.push_back(parsed(line));
    return make_plan(std::move(list), {.settings = settings_,
                                       .backends = backends_,
                                       .tunings = TuningCache(),
                                       .coverage = coverage,
                                       .goldens = Goldens::reported,
                                       .unsanitized = unsanitized});
  }

  // "OP: KERNELS" for each group.
  Words groups_under(Coverage coverage) {
    const Plan made = plan({"relu f32:4", "relu f16:4", "exp f32:4", "log f32:4"}, coverage);
    Words groups;
    for (const PlannedCase& planned : made.cases) {
      std::string& text = groups.emplace_back(planned.test_case->op->name + ":");
      for (const Task& task : planned.groups.at(0).tasks) text += " " + task.kernel_info().name;
    }
    return groups;
  }

  Catalogue catalogue_ = built_in_ops();
  TaskSettings settings_;
  std::vector<Backend> backends_{1};
};

TEST_F(Planning, CoverageDecidesWhichEmptyGroupsStay) {
  EXPECT_EQ(groups_under(Coverage::every_case),
            (Words{"relu: any", "relu: any half", "exp:", "log:"}));
  EXPECT_EQ(groups_under(Coverage::its_ops), (Words{"relu: any", "relu: any half", "exp:"}));
  EXPECT_EQ(groups_under(Coverage::all_but_disclaimed),
            (Words{"relu: any", "relu: any half", "log:"}));
  EXPECT_EQ(groups_under(Coverage::its_dtypes), (Words{"relu: any", "relu: any half"}));
  settings_.kernel_globs = {"h*"};
  EXPECT_EQ(groups_under(Coverage::its_ops), (Words{"relu:", "relu: half"}));
}

TEST_F(Planning, GoldensNeedNoBackend) {
  const Plan made = plan({"log f32:1=1 expect=0", "log f32:1=1"}, Coverage::its_ops);
  ASSERT_EQ(made.cases.size(), 1U);
  EXPECT_EQ(made.cases[0].goldens, Goldens::reported);
}

TEST_F(Planning, OnlyTinyCasesStayUnderASanitizer) {
  const std::vector<Backend> plain = backends_;
  backends_[0].machine.sanitizer = sanitizer_for_target("opencl");
  const Plan made = plan({"relu f32:8192", "relu f32:8193"}, Coverage::its_ops, plain);
  EXPECT_EQ(made.cases.at(0).groups.at(0).tasks.at(0).backend, &backends_[0]);
  EXPECT_EQ(made.cases.at(1).groups.at(0).tasks.at(0).backend, &plain[0]);
  EXPECT_EQ(made.too_large_for.at(backends_[0].machine.sanitizer), 1U);
}

TEST_F(Planning, ATaskHoldsAllOfItsReproducer) {
  settings_ = {.activity = Activity::timing,
               .op_files = {"ops.so"},
               .max_memory = 1536,
               .seed = 7,
               .threads = 3,
               .timeout_seconds = 2.5,
               .cold = true};
  const Plan made = plan({"relu f32:4 fill=exact"}, Coverage::its_ops);
  const Task& task = made.cases.at(0).groups.at(0).tasks.at(0);
  EXPECT_EQ(reproducer(task, *task.test_case),
            "assay bench --case 'relu f32:4 fill=exact seed=7' --plugin 'my kernels.so' --kernel "
            "any --ops ops.so --timeout 2.5 --threads 3 --cold --max-memory 1536B");
}

TEST_F(Planning, SizeCountsBytesAndOperations) {
  EXPECT_EQ(size_class(parsed("add f32:256x256 f32:256x256")), SizeClass::small);
  EXPECT_EQ(size_class(parsed("matmul f32:256x256 f32:256x256")), SizeClass::medium);
  EXPECT_EQ(size_class(parsed("relu f32:33554432")), SizeClass::large);
  EXPECT_EQ(size_class(parsed("relu f32:33554433")), SizeClass::huge);
}

}  // namespace
}  // namespace assay
