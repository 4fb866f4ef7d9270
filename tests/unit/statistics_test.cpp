#include <random>

#include "cli/time_left.hpp"
#include "stats/estimate.hpp"
#include "support/sandbox.hpp"
#include "support/units.hpp"
#include "tune/stopping.hpp"

namespace ksweep::test {
namespace {

TEST(Estimates, UseTheTabulatedRanks) {
  Times ranks(25);
  std::iota(ranks.begin(), ranks.end(), 1);
  EXPECT_EQ(estimate_median(ranks, 0), (Estimate{13, 8, 18, 25}));
  EXPECT_EQ(estimate_median({6, 1, 5, 2, 4, 3}, 0), (Estimate{3.5, 1, 6, 6}));
}

TEST(Rounding, KeepsSubnormalNumbers) {
  EXPECT_EQ(rounded(1e-317), 1e-317);
  EXPECT_EQ(rounded_time(1e-317), 1e-317);
}

TEST(Estimates, AreNeverNarrowerThanATick) {
  for (const std::size_t count : {2, 3, 9, 5000}) {
    const Estimate estimate = estimate_median(Times(count, 2.56), 0.032);
    EXPECT_NEAR(estimate.high - estimate.low, 0.032, 1e-9);
  }
}

TEST(Estimates, HoldTheTrueMedianOfSkewedNoise) {
  std::mt19937 random(4);
  std::lognormal_distribution<double> noise(0, 0.3);
  for (const std::size_t count : {2, 3, 5, 6, 12, 50}) {
    int held = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      Times samples(count);
      for (double& sample : samples) sample = 1 + noise(random);
      const Estimate estimate = estimate_median(samples, 0);
      held += estimate.low <= 2 && 2 <= estimate.high ? 1 : 0;
    }
    EXPECT_GE(held, 1870) << count << " samples";
    EXPECT_LE(held, 1990) << count << " samples";
  }
}

// Samples until the rules stop, with noise that sometimes adds a large delay.
std::vector<Times> simulate(const Times& truth, double noise, Sampling sampling,
                            std::mt19937& random) {
  std::vector<Times> times(truth.size());
  std::vector<const Times*> views;
  for (const Times& one : times) views.push_back(&one);
  std::normal_distribution<double> normal(1, noise);
  for (bool more = true; more;) {
    const auto wanted = samples_wanted(views, sampling, {.tick_us = 0.032});
    more = false;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      for (std::size_t k = 0; k < wanted[i]; ++k, more = true) {
        times[i].push_back(truth[i] * normal(random) * (random() % 30 == 0 ? 1.5 : 1));
      }
    }
  }
  return times;
}

TEST(Racing, FindsTheBestOnAFractionOfTheSamples) {
  std::mt19937 random(5);
  Times truth;
  for (int i = 0; i < 60; ++i) truth.push_back(20 * (1 + 0.004 * i));
  int good_picks = 0;
  std::size_t samples = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const std::vector<Times> times = simulate(truth, 0.015, Sampling::race, random);
    std::vector<const Times*> views;
    for (const Times& one : times) {
      ASSERT_GE(one.size(), 3);
      samples += one.size();
      views.push_back(&one);
    }
    good_picks += truth[fastest(views)] <= 1.01 * truth[0] ? 1 : 0;
  }
  EXPECT_GE(good_picks, 199);
  EXPECT_LT(samples / 200, 60 * 25);
}

TEST(Racing, StopsOnPrecisionAndCapsSlowVariants) {
  std::mt19937 random(6);
  EXPECT_EQ(simulate({50}, 0.001, Sampling::full, random)[0].size(), 25);
  EXPECT_GT(simulate({50}, 0.02, Sampling::full, random)[0].size(), 100);
  const auto slow = simulate({3e6, 3e6, 1e5}, 0.02, Sampling::full, random);
  EXPECT_EQ(slow[0].size(), 2);
  EXPECT_EQ(slow[2].size(), 12);
}

TEST(Racing, ALoserWithOneDisturbedSampleIsNotLeftAsATie) {
  const Times leader(8, 10);
  const Times disturbed = {20, 20, 90};
  const Times steady = {20, 20, 20.1};
  const auto wanted =
      samples_wanted(std::vector{&leader, &disturbed, &steady}, Sampling::race, {0.032});
  EXPECT_EQ(wanted[1], 5);
  EXPECT_EQ(wanted[2], 0);
}

TEST(Racing, TakesALeaderWhoseMeanOfTicksIsFarBelowItsMedian) {
  const Times leader = {2, 1, 2, 1, 2, 1, 2, 1, 2};
  const Times loser(9, 40);
  const auto wanted = samples_wanted(std::vector{&leader, &loser}, Sampling::race, {1.0});
  EXPECT_THAT(wanted, ElementsAre(0, 0));
}

TEST(Racing, TellsApartMediansOnOneTick) {
  const Times higher = {2.56, 2.56, 2.56, 2.592, 2.592};
  const Times lower = {2.528, 2.528, 2.56, 2.56, 2.56};
  EXPECT_EQ(fastest(std::vector{&higher, &lower}), 1);
}

TEST(TimeLeftEstimate, GrowsWithTheShapesToCome) {
  TimeLeft left({1, 2, 4, 8});
  EXPECT_FALSE(left.seconds());
  left.record(0, 1.5);
  EXPECT_NEAR(left.seconds().value(), 4.5, 1e-9);
  left.record(1, 2.0);
  EXPECT_NEAR(left.seconds().value(), 3 + 5, 1e-9);
}

}  // namespace
}  // namespace ksweep::test
