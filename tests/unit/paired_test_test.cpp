// The comparison's statistics, under noise that is skewed, drifts, and comes in bursts.

#include "compare/paired_test.hpp"
#include "stats/student.hpp"

#include "compare/pairing.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"
#include "support/synthetic.hpp"

namespace ksweep::test {
namespace {

class RestlessGpu : public SyntheticTarget {
 public:
  RestlessGpu(double b_factor, unsigned seed)
      : SyntheticTarget({}), b_factor_(b_factor), random_(seed) {}

  std::vector<Samples> sample(std::span<const SampleOrder> orders) override {
    std::vector<Samples> samples(2);
    for (std::size_t turn = 0; turn < orders[0].count; ++turn) {
      const std::size_t first = random_() % 2;
      for (const std::size_t side : {first, 1 - first})
        samples[side].times_us.push_back(next_time(side == 1 ? b_factor_ : 1));
    }
    return samples;
  }

 private:
  double next_time(double factor) {
    drift_ *= 1.0001 + 0.001 * normal_(random_);
    if (random_() % (is_in_burst_ ? 10 : 200) == 0) is_in_burst_ = !is_in_burst_;
    const double delay = 0.012 * std::exp(0.7 * normal_(random_)) + (is_in_burst_ ? 0.2 : 0) +
                         (random_() % 40 == 0 ? 0.5 : 0);
    return 0.032 * std::round(10 * factor * drift_ * (1 + delay) / 0.032);
  }

  double b_factor_;
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  double drift_ = 1;
  bool is_in_burst_ = false;
};

PairedTestResult simulated_duel(double b_factor, unsigned seed,
                                std::optional<double> fail_above = {}, double rough_us = 10) {
  RestlessGpu gpu(b_factor, seed);
  return paired_test(gpu, {}, rough_us, {joint_alpha / 10, 0.005, fail_above, 0.032});
}

TEST(Duels, OfEqualSidesAtTenShapesHardlyEverFlagOrMiss) {
  int false_alarms = 0;
  int misses = 0;
  int settled = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Ratio ratio = simulated_duel(1, seed).ratio.value();
    const Change change = change_of(ratio, 0.005);
    false_alarms += change == Change::faster || change == Change::slower ? 1 : 0;
    misses += ratio.low > 1 || ratio.high < 1 ? 1 : 0;
    settled += change == Change::same ? 1 : 0;
  }
  EXPECT_EQ(false_alarms, 0);
  EXPECT_LE(misses, 1);
  EXPECT_GT(settled, 900);
}

TEST(Duels, CatchTwoPercentEitherWay) {
  int caught = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    caught += change_of(*simulated_duel(1.02, seed).ratio, 0.005) == Change::slower ? 1 : 0;
    caught += change_of(*simulated_duel(0.98, seed).ratio, 0.005) == Change::faster ? 1 : 0;
  }
  EXPECT_GE(caught, 198);
}

TEST(Duels, SampleMoreOnlyWhileTheVerdictOrTheGateIsOpen) {
  EXPECT_LE(simulated_duel(1.5, 1).samples, 128);
  EXPECT_GE(simulated_duel(1.5, 1, 0.5).samples, 512);
  EXPECT_LE(simulated_duel(1.005, 1).samples, 2048);
  EXPECT_EQ(simulated_duel(1.005, 1, {}, 1e6).samples, 8);
}

TEST(RunsMadeApart, AreNotFlaggedForDriftHoweverManyTheirSamples) {
  const auto change = [](double b_us) {
    return change_of(ratio_of_runs({100, 99.99, 100.01, 5000},
                                   {b_us, b_us - 0.01, b_us + 0.01, 5000}, joint_alpha, 0.02),
                     0.005);
  };
  EXPECT_THAT((std::array{change(98), change(102), change(104), change(96)}),
              ElementsAre(Change::unsure, Change::unsure, Change::slower, Change::faster));
}

Estimate repeated(double time_us, double noise, std::size_t count, std::mt19937& random) {
  std::lognormal_distribution<double> factor(0, noise);
  std::vector<double> samples(count);
  for (double& sample : samples) sample = time_us * factor(random);
  return count > 1 ? estimate_median(samples, 0) : Estimate{samples[0], samples[0], samples[0], 1};
}

TEST(RunsMadeApart, AFewSteadyRepetitionsSeeAsMuchAsOne) {
  std::mt19937 random(1);
  const auto width = [&](std::size_t count) {
    const Ratio ratio = ratio_of_runs(repeated(100, 0.001, count, random),
                                      repeated(100, 0.001, count, random), joint_alpha / 10, 0.02);
    return ratio.high / ratio.low;
  };
  for (int trial = 0; trial < 50; ++trial) {
    for (std::size_t count = 2; count < 13; ++count) ASSERT_LE(width(count), width(1)) << count;
  }
}

TEST(RunsMadeApart, OfEqualSidesAreSeldomFlaggedHoweverFewAndNoisy) {
  std::mt19937 random(2);
  for (const double noise : {0.005, 0.02, 0.1}) {
    for (const std::size_t count : {2, 3, 5, 10}) {
      int flagged = 0;
      for (int trial = 0; trial < 4000; ++trial) {
        const Ratio ratio = ratio_of_runs(repeated(100, noise, count, random),
                                          repeated(100, noise, count, random), joint_alpha, 0.02);
        flagged += change_of(ratio, 0.005) == Change::unsure ? 0 : 1;
      }
      EXPECT_LE(flagged / 4000.0, 0.005) << noise << " " << count;
    }
  }
}

TEST(StudentQuantiles, MatchTheTables) {
  EXPECT_NEAR(student_quantile(0.05, 1), 12.706, 1e-3);
  EXPECT_NEAR(student_quantile(0.05, 4), 2.776, 1e-3);
  EXPECT_NEAR(student_quantile(0.001, 5), 6.869, 1e-3);
  EXPECT_NEAR(student_quantile(0.001, 120), 3.373, 1e-3);
}

TEST(Pairing, GoesByValueAndIgnoresAnAddedAxisWithOneValue) {
  const auto a = grid_of({{"n", {1, 2, 3}}});
  const auto pairs = pair_shapes({a}, {grid_of({{"added", {"x"}}, {"n", {4, 3, 1}}})});
  std::vector<std::pair<int, int>> found;
  for (const auto& [in_a, in_b] : pairs) found.emplace_back(in_a.value_or(9), in_b.value_or(9));
  EXPECT_THAT(found,
              ElementsAre(std::pair(0, 2), std::pair(1, 9), std::pair(2, 1), std::pair(9, 0)));
  EXPECT_EQ(pair_shapes({a}, {grid_of({{"added", {"x", "y"}}, {"n", {1}}})}).size(), 5);
}

}  // namespace
}  // namespace ksweep::test
