// A sweep's schedule under --budget and --time-limit, on a target without noise.

#include <set>

#include "support/sandbox.hpp"
#include "support/synthetic.hpp"
#include "tune/run_sweep.hpp"

namespace ksweep::test {
namespace {

// The best P0 and P1 move with n.
double bowl(std::int64_t n, const Candidate& candidate) {
  const auto offset = [&](std::size_t i, std::int64_t best) {
    return std::abs(std::get<std::int64_t>(candidate.parameters[i].value) - best);
  };
  return 10.0 + offset(0, n % 20) + 0.3 * offset(1, 3 * n % 20) + 0.01 * offset(2, 0);
}

Results tune(const Sweep& sweep, const TuneOptions& options, double seconds_per_batch = 0) {
  TimeLedger ledger;
  ledger.simulate_clock();
  SyntheticTarget target([&](std::int64_t n, const Candidate& candidate) {
    ledger.advance(seconds_per_batch);
    return bowl(n, candidate);
  });
  Progress silent;
  Journal none;
  return run_sweep(sweep, target, options, {silent, none, ledger});
}

Strings tried_at(const ShapeResult& shape) {
  Strings names;
  for (const VariantResult& variant : shape.variants) names.push_back(variant.name.text());
  return names;
}

TEST(Schedule, EveryWinnerIsTriedAtEveryShapeWithinTheBudget) {
  const Sweep sweep = synthetic_sweep(grid_kernel({20, 20, 1000, 1000}), 6);
  for (const Strategy strategy : {Strategy::random, Strategy::model}) {
    const Results results = tune(sweep, {.strategy = strategy, .budget = 30});
    for (const ShapeResult& shape : results.shapes) {
      const Strings tried = tried_at(shape);
      EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), tried.size());
      EXPECT_THAT(tried.size(), AllOf(testing::Ge(25), testing::Le(30)));
      EXPECT_EQ(shape.untried, 400'000'000 - tried.size());
      for (const ShapeResult& other : results.shapes) {
        EXPECT_THAT(tried, testing::Contains(other.winner->name.text()));
      }
      for (const VariantResult& variant : shape.variants) {
        EXPECT_GE(variant.time->median, shape.winner->time.median);
      }
    }
  }
}

TEST(Schedule, PastFiftyShapesWinnersGoToTheirNeighbours) {
  const Results results = tune(synthetic_sweep(grid_kernel({20, 20, 20}), 60),
                               {.strategy = Strategy::random, .budget = 16});
  for (std::size_t i = 1; i < 60; ++i) {
    const auto [before, after] = std::tie(results.shapes[i - 1], results.shapes[i]);
    EXPECT_LE(after.variants.size(), 16);
    EXPECT_THAT(tried_at(after), testing::Contains(before.winner->name.text()));
    EXPECT_THAT(tried_at(before), testing::Contains(after.winner->name.text()));
  }
}

TEST(Schedule, ABudgetBeyondTheSpaceTriesAllThatIsAllowed) {
  const Sweep sweep = synthetic_sweep(grid_kernel({5, 4, 3}, {"P2 != n"}), 2);
  for (const ShapeResult& shape :
       tune(sweep, {.strategy = Strategy::model, .budget = 500}).shapes) {
    EXPECT_EQ(shape.variants.size(), 40);
    EXPECT_EQ(shape.untried, 0);
  }
}

TEST(Schedule, TheSeedRepeatsTheOrder) {
  const Sweep sweep = synthetic_sweep(grid_kernel({20, 20, 20}), 1);
  const auto order = [&](std::uint64_t seed) {
    return tried_at(
        tune(sweep, {.strategy = Strategy::model, .budget = 40, .seed = seed}).shapes[0]);
  };
  EXPECT_EQ(order(3).size(), 40);
  EXPECT_EQ(order(3), order(3));
  EXPECT_NE(order(3), order(4));
}

TEST(Schedule, ATimeLimitEndsWithTheBestSoFar) {
  const Results results = tune(synthetic_sweep(grid_kernel({20, 20, 1000}), 300),
                               {.strategy = Strategy::model, .time_limit_seconds = 0.2}, 0.002);
  EXPECT_TRUE(results.shapes.front().winner);
  EXPECT_THAT(results.shapes.back().skipped.value_or(""), HasSubstr("time limit"));
  EXPECT_FALSE(results.complete);
}

TEST(Schedule, RacingSparesLosersAndExhaustiveDoesNot) {
  const Sweep sweep = synthetic_sweep(grid_kernel({3, 1, 1}), 1);
  const auto losers_samples = [&](const TuneOptions& options) {
    return tune(sweep, options).shapes[0].variants[2].time->samples;
  };
  EXPECT_EQ(losers_samples({}), 3);
  EXPECT_EQ(losers_samples({.strategy = Strategy::exhaustive}), 25);
  EXPECT_EQ(losers_samples({.fixed_samples = 40}), 40);
}

}  // namespace
}  // namespace ksweep::test
