// Screening and the skipping search, on a target that exists only as numbers.

#include "support/sandbox.hpp"
#include "support/synthetic.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep::test {
namespace {

class ScreeningTarget : public SyntheticTarget {
 public:
  ScreeningTarget(TimeOf time_of, std::function<double(const Candidate&)> screen_of, Screening kind)
      : SyntheticTarget(std::move(time_of)), screen_of_(std::move(screen_of)), kind_(kind) {}

  Screening screening() const override { return kind_; }
  std::vector<Verdict> screen(std::span<const Candidate> candidates) override {
    std::vector<Verdict> verdicts;
    for (const Candidate& one : candidates) verdicts.push_back({.screen_us = screen_of_(one)});
    return verdicts;
  }

 private:
  std::function<double(const Candidate&)> screen_of_;
  Screening kind_;
};

Results swept(const Sweep& sweep, Target& target, const TuneOptions& options = {}) {
  TimeLedger ledger;
  Progress silent;
  Journal none;
  return run_sweep(sweep, target, options, {silent, none, ledger});
}

TEST(ScreeningProperty, ThePickIsWithinOnePercentAndMostLosersGetOneSample) {
  std::size_t single = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    const double scale = std::exp(std::uniform_real_distribution<double>(1, 7)(random));
    std::vector<double> times(60);
    for (double& time : times) time = scale * (1 + 0.5 * std::abs(normal(random)));
    const auto noisy = [&](const Candidate& one) {
      return times[one.id] * (1 + 0.004 * normal(random));
    };
    ScreeningTarget target([&](std::int64_t, const Candidate& one) { return noisy(one); }, noisy,
                           Screening::sample);
    const ShapeResult shape = swept(synthetic_sweep(grid_kernel({60}), 1), target).shapes[0];
    const auto pick = std::get<std::int64_t>(shape.winner->name.parameters[0].value);
    ASSERT_LE(times[pick], 1.01 * *std::min_element(times.begin(), times.end())) << seed;
    for (const VariantResult& variant : shape.variants)
      single += variant.time->samples == 1 ? 1 : 0;
  }
  EXPECT_GT(single, 200 * 45);
}

// Alone, variant i takes 10 + i / 10. In a layer, the later ones gain ever more, up to the 30th.
TEST(Screening, ContendersKeepJoiningWhileTheyGainOnTheirScreens) {
  const auto alone = [](const Candidate& one) { return 10 + 0.1 * static_cast<double>(one.id); };
  const auto in_layer = [&](std::int64_t, const Candidate& one) {
    return alone(one) + 8 - 0.2 * static_cast<double>(std::min<VariantId>(one.id, 30));
  };
  ScreeningTarget target(in_layer, alone, Screening::estimate);
  Sweep sweep = synthetic_sweep(grid_kernel({100}), 1);
  sweep.kernel.baseline = {0, {{"P0", std::int64_t{99}}}};
  const ShapeResult shape = swept(sweep, target).shapes[0];
  EXPECT_EQ(shape.winner->name.text(), "grid P0=30");
  EXPECT_TRUE(shape.variants[98].screened);
  EXPECT_GT(shape.variants[98].time->median, shape.winner->time.median);
  EXPECT_FALSE(shape.variants[99].screened);
  EXPECT_NEAR(shape.baseline->time.median, 21.9, 1e-9);
}

TEST(Skipping, FindsEachWinnerWithFarFewerTriesAndCountsTheRest) {
  // The best variant moves by one with each shape.
  SyntheticTarget target([](std::int64_t n, const Candidate& one) {
    return 100.0 + 3 * std::abs(static_cast<double>(one.id) - static_cast<double>(20 + n));
  });
  Sweep sweep = synthetic_sweep(grid_kernel({60}), 10);
  sweep.kernel.baseline = {0, {{"P0", std::int64_t{59}}}};
  const Results results = swept(sweep, target, {.strategy = Strategy::skipping});
  std::uint64_t untried = 0;
  for (std::size_t n = 0; n < 10; ++n) {
    const ShapeResult& shape = results.shapes[n];
    EXPECT_EQ(shape.winner->name.text(), fmt::format("grid P0={}", 20 + n));
    EXPECT_TRUE(shape.baseline);
    EXPECT_EQ(shape.variants.size() + shape.untried, 60);
    untried += shape.untried;
  }
  EXPECT_GT(untried, 200);
  EXPECT_EQ(results.shapes[0].untried, 0);
}

TEST(Skipping, KeepsAVariantThatLostOnOneSideOnlyOrCouldNotRunThere) {
  // 57 wins from shape 3 on, and 58 can run only at shape 1.
  SyntheticTarget target([](std::int64_t n, const Candidate& one) {
    if (one.id == 58) return 50.0;
    return one.id == 57 && n >= 3 ? 60.0 : 100.0 + static_cast<double>(one.id);
  });
  const Sweep sweep = synthetic_sweep(grid_kernel({60}, {"P0 != 58 || n == 1"}), 6);
  const Results results = swept(sweep, target, {.strategy = Strategy::skipping});
  EXPECT_EQ(results.shapes[1].winner->name.text(), "grid P0=58");
  EXPECT_EQ(results.shapes[3].winner->name.text(), "grid P0=57");
  EXPECT_GT(results.shapes[1].untried * results.shapes[3].untried, 0);
}

}  // namespace
}  // namespace ksweep::test
