#include "framework/support/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace assay {
namespace {

using Samples = std::vector<double>;

Samples rising(size_t count, double first) {
  Samples samples(count);
  std::iota(samples.begin(), samples.end(), first);
  return samples;
}

TEST(Statistics, SummariesIgnoreAnOutlier) {
  EXPECT_EQ(median(Samples{4, 1, 1000, 2}), 3);
  EXPECT_DOUBLE_EQ(spread(Samples{9, 10, 11, 10, 1000}), 0.14826);
  const Interval interval = median_interval(rising(20, 1));
  EXPECT_EQ(interval.low, 6);
  EXPECT_EQ(interval.high, 15);
  EXPECT_TRUE(std::isinf(median_interval(rising(5, 1)).high));
}

TEST(Statistics, SeparatedSamplesHaveTheSmallestExactPValue) {
  EXPECT_DOUBLE_EQ(independent_effect(rising(5, 1), rising(5, 10)).p_value, 2.0 / 252);
  EXPECT_DOUBLE_EQ(independent_effect(rising(3, 10), rising(7, 1)).p_value, 2.0 / 120);
  EXPECT_DOUBLE_EQ(paired_effect(rising(10, 1), rising(10, 2)).p_value, 2.0 / 1024);
}

TEST(Statistics, EqualSamplesAreTheSame) {
  const Samples flat(12, 100);
  std::vector effects{independent_effect(flat, flat), paired_effect(flat, flat)};
  judge(effects, 0);
  for (const Effect& effect : effects) {
    EXPECT_EQ(effect.p_value, 1);
    EXPECT_EQ(effect.verdict, Change::same);
  }
}

// With 15 samples the distributions are counted, and with 65 they are approximated.
TEST(Statistics, IntervalsCoverTheTrueRatio) {
  std::mt19937 generator(1);
  std::lognormal_distribution<double> noise(0, 0.2);
  for (const size_t count : {15, 65}) {
    for (const auto effect_of : {independent_effect, paired_effect}) {
      int covered = 0;
      for (int trial = 0; trial < 1000; ++trial) {
        Samples before(count);
        Samples after(count);
        for (double& sample : before) sample = noise(generator);
        for (double& sample : after) sample = 1.1 * noise(generator);
        const Interval interval = effect_of(before, after).interval;
        covered += interval.low <= 1.1 && 1.1 <= interval.high;
      }
      EXPECT_NEAR(covered, 950, 25) << count;
    }
  }
}

TEST(Statistics, PairingSeesThroughSharedNoise) {
  const Samples before{1, 9, 2, 8, 3, 7, 4, 6, 5, 10};
  Samples after = before;
  for (double& sample : after) sample *= 1.1;
  std::vector effects{independent_effect(before, after), paired_effect(before, after)};
  judge(effects, default_threshold);
  EXPECT_EQ(effects[0].verdict, Change::inconclusive);
  EXPECT_EQ(effects[1].verdict, Change::slower);
  EXPECT_NEAR(effects[1].ratio, 1.1, 1e-12);
}

TEST(Statistics, HolmStopsAtTheFirstPValueThatIsTooLarge) {
  std::vector<Effect> effects;
  for (const double p : {0.04, 0.01, 0.03}) effects.push_back({1.2, {1.1, 1.3}, p});
  judge(effects, default_threshold);
  EXPECT_EQ(effects[0].verdict, Change::inconclusive);
  EXPECT_EQ(effects[1].verdict, Change::slower);
  EXPECT_DOUBLE_EQ(effects[0].p_value, 0.06);
}

}  // namespace
}  // namespace assay
