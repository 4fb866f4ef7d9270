// Timers whose tick is a large part of a kernel's time.

#include "stats/tick.hpp"

#include <cmath>

#include "compare/paired_test.hpp"
#include "model/regret.hpp"
#include "support/sandbox.hpp"
#include "support/synthetic.hpp"

namespace ksweep::test {
namespace {

// What a timer reads of a kernel that starts anywhere in a tick.
double read_in_ticks(double time_us, double tick_us, std::mt19937& random) {
  return tick_us * std::floor(time_us / tick_us + std::uniform_real_distribution<>()(random));
}

// With 1% of noise, and one sample in 30 disturbed.
double coarse_sample(double time_us, std::mt19937& random) {
  const double delay = random() % 30 == 0 ? 20 : 0;
  return read_in_ticks(time_us * std::normal_distribution<>(1, 0.01)(random) + delay, 1.024,
                       random);
}

TEST(Ticks, AreFoundFromReadingsThatAreANanosecondOffOrStray) {
  std::mt19937 random(1);
  for (const double tick_us : {0.032, 0.064, 0.5, 1.0, 1.024}) {
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<double> readings;
      for (int i = 0; i < 64; ++i) {
        const double time_us = 1.1 + trial + std::uniform_real_distribution<>(0, 4)(random);
        const double reading = read_in_ticks(time_us, i % 16 == 0 ? 0.032 : tick_us, random);
        readings.push_back(reading + (static_cast<int>(random() % 3) - 1) / 1e3);
      }
      EXPECT_EQ(tick_of(readings), tick_us) << "trial " << trial;
    }
  }
}

TEST(Ticks, AveragedIntervalsHoldTheTimeAndNarrowBelowOne) {
  std::mt19937 random(2);
  for (const double time_us : {1.3, 2.048, 2.1, 2.56, 3.0, 40.5}) {
    for (const std::size_t count : {3, 8, 25, 1024}) {
      int held = 0;
      double narrowest = 1e9;
      for (int trial = 0; trial < 100; ++trial) {
        std::vector<double> samples(count);
        for (double& sample : samples) sample = coarse_sample(time_us, random);
        const Estimate estimate = estimate_median(samples, 1.024);
        held += estimate.low <= time_us && time_us <= estimate.high ? 1 : 0;
        narrowest = std::min(narrowest, estimate.high - estimate.low);
      }
      EXPECT_GE(held, 90) << time_us << " us, " << count << " samples";
      if (count == 1024) EXPECT_LT(narrowest, 0.08) << time_us;
    }
  }
}

TEST(Ticks, LongKernelsAndFineTimersKeepTheMedian) {
  EXPECT_EQ(estimate_median({2.56, 2.56, 2.592}, 0.032).median, 2.56);
  EXPECT_EQ(estimate_median({512, 512, 513.024}, 1.024).median, 512);
  EXPECT_NEAR(estimate_median({2, 2, 3, 3, 2, 90}, 1).median, 2.4, 1e-9);
}

TEST(Ticks, ExcuseNoMoreThan64Nanoseconds) {
  for (const double tick_us : {0.032, 1.024}) {
    EXPECT_TRUE(is_within(2.064, 2, 0.01, tick_us));
    EXPECT_FALSE(is_within(2.07, 2, 0.01, tick_us));
  }
  EXPECT_FALSE(is_within(2.03, 2, 0.01, 0.001));
}

class CoarseCard : public SyntheticTarget {
 public:
  CoarseCard(std::array<double, 2> times_us, unsigned seed)
      : SyntheticTarget({}), times_us_(times_us), random_(seed) {}

  std::vector<Samples> sample(std::span<const SampleOrder> orders) override {
    std::vector<Samples> samples(2);
    for (const std::size_t side : {0, 1}) {
      for (std::size_t turn = 0; turn < orders[side].count; ++turn)
        samples[side].times_us.push_back(coarse_sample(times_us_.at(side), random_));
    }
    return samples;
  }

 private:
  std::array<double, 2> times_us_;
  std::mt19937 random_;
};

TEST(Ticks, HideNoSlowdownFromAComparisonAndInventNone) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const double a_us = 2.048 + 0.05 * seed;
    const auto ratio_at = [&](double factor) {
      CoarseCard card({a_us, a_us * factor}, seed);
      return paired_test(card, {}, a_us, {joint_alpha, 0.005, 0.05, 1.024}).ratio.value();
    };
    const Ratio slower = ratio_at(1.1);
    EXPECT_GT(slower.low, 1.05) << a_us;
    EXPECT_GT(slower.high, 1.1) << a_us;
    const Ratio same = ratio_at(1);
    EXPECT_LT(same.low, 1) << a_us;
    EXPECT_THAT(same.high, AllOf(testing::Gt(1), testing::Le(1.05))) << a_us;
  }
}

}  // namespace
}  // namespace ksweep::test
