#include "benchmark/stopping_rule.h"

#include <gtest/gtest.h>

namespace assay {
namespace {

// Samples that alternate between 100 and 100 + `scatter`.
StoppingRule after(int count, double scatter, const SamplingOptions& options = {}) {
  StoppingRule rule(options);
  for (int i = 0; i < count; ++i) rule.add_measurement(100 + i % 2 * scatter);
  return rule;
}

TEST(StoppingRule, SteadySamplesNeedOnlyTheLeastTimeAndEnoughForATest) {
  EXPECT_TRUE(after(10, 1).is_finished(0.05));
  EXPECT_FALSE(after(10, 1).is_finished(0.04));
  EXPECT_FALSE(after(9, 1).is_finished(0.05));
}

TEST(StoppingRule, NoisySamplesGoOnUntilTheBudgetIsSpent) {
  EXPECT_FALSE(after(100, 10).is_finished(0.9));
  EXPECT_TRUE(after(100, 10).is_finished(1));
  EXPECT_TRUE(after(500, 10).is_finished(0.1));
}

TEST(StoppingRule, AVerySlowKernelGetsThreeSamples) {
  EXPECT_FALSE(after(3, 0).is_finished(19));
  EXPECT_TRUE(after(3, 0).is_finished(20));
  EXPECT_FALSE(after(2, 0).is_finished(1000));
}

TEST(StoppingRule, RepetitionsAreExact) {
  EXPECT_FALSE(after(11, 0, {.repetitions = 12}).is_finished(1000));
  EXPECT_TRUE(after(2, 10, {.repetitions = 2}).is_finished(0));
}

}  // namespace
}  // namespace assay
