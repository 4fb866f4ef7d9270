// Drawing shapes from ranges, and a sweep by ranges on a target that exists only as numbers.

#include "search/contenders.hpp"
#include "space/regions.hpp"
#include "support/sandbox.hpp"
#include "support/synthetic.hpp"
#include "tune/range_sweep.hpp"

namespace ksweep::test {
namespace {

Region line_of(std::int64_t least, std::int64_t most, std::int64_t step = 1,
               bool is_linear = false) {
  return {{{"n", least}}, {{0, least, most, step, is_linear}}};
}

std::int64_t n_of(const Shape& shape) { return std::get<std::int64_t>(shape[0].value); }

TEST(TrafficProperty, DrawsAreMultiplesInsideTheRangeAndReachBothEnds) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto step = static_cast<std::int64_t>(1 + random() % 100);
    const std::int64_t least = step * (static_cast<std::int64_t>(random() % 40) - 10);
    const std::int64_t most = least + step * static_cast<std::int64_t>(random() % 12);
    const Traffic traffic({line_of(least, most, step, trial % 2 == 0)});
    std::set<std::int64_t> seen;
    for (int draw = 0; draw < 1000; ++draw) seen.insert(n_of(traffic.draw(random)));
    ASSERT_EQ(seen.size(), traffic.shape_count()) << trial;
    EXPECT_EQ(*seen.begin(), least);
    EXPECT_EQ(*seen.rbegin(), most);
    for (const std::int64_t n : seen) EXPECT_TRUE(traffic.place_of({{"n", n}}));
    EXPECT_FALSE(traffic.place_of({{"n", most + step}}));
  }
}

TEST(Traffic, FollowsTheScaleAndTheWeights) {
  const auto share_below = [](const Traffic& traffic, std::int64_t limit) {
    std::mt19937_64 random(2);
    int count = 0;
    for (int draw = 0; draw < 10'000; ++draw) count += n_of(traffic.draw(random)) < limit ? 1 : 0;
    return count / 1e4;
  };
  EXPECT_NEAR(share_below(Traffic({line_of(100, 1'000'000)}), 10'000), 0.5, 0.02);
  EXPECT_NEAR(share_below(Traffic({line_of(100, 1'000'000, 1, true)}), 250'000), 0.25, 0.02);
  Region heavy = line_of(1, 10);
  heavy.weight = 9;
  EXPECT_NEAR(share_below(Traffic({line_of(100, 200), heavy}), 50), 0.9, 0.02);
}

TEST(Traffic, ShapesThatCrowdTogetherShareTheirWeight) {
  const Traffic traffic({line_of(0, 1000, 1, true)});
  const std::vector<Shape> shapes = {
      {{"n", std::int64_t{250}}}, {{"n", std::int64_t{749}}}, {{"n", std::int64_t{751}}}};
  EXPECT_THAT(traffic.shares(shapes),
              testing::Pointwise(testing::DoubleNear(0.03), {0.5, 0.25, 0.25}));
}

TEST(Contenders, CoverEveryShapeAndLeaveOutTwinsAndTheIneligible) {
  const std::vector<ShapeLosses> shapes = {
      {{0, 0}, {1, 0.001}, {2, 0.5}, {4, 0}}, {{0, 0.5}, {1, 0.6}, {2, 0}, {4, 0}}, {{3, 0}}};
  std::set<VariantId> chosen;
  add_contenders(
      shapes, 10, [](VariantId id) { return id != 4; }, chosen);
  EXPECT_THAT(chosen, ElementsAre(0, 2, 3));
}

// Variant 0 wins below 1,000. Above, 1 and 2 take turns every 3,000, and the rest never win.
double taking_turns(std::int64_t n, const Candidate& one) {
  const VariantId best = n < 1000 ? 0 : 1 + n / 3000 % 2;
  return one.id == best ? 100 : one.id < 3 ? 120 : 300;
}

TEST(RangeSweep, TriesContendersMostlyWhereThePickIsInDoubtAndStopsAtTheLimit) {
  Sweep sweep = synthetic_sweep(grid_kernel({20}), 0);
  sweep.kernel.default_shape = {{"n", std::int64_t{1}}};
  sweep.ranges = {line_of(100, 10'000)};
  sweep.shapes = {{{"n", std::int64_t{100}}}, {{"n", std::int64_t{10'000}}}};
  TimeLedger ledger;
  ledger.simulate_clock();
  SyntheticTarget target([&](std::int64_t n, const Candidate& one) {
    ledger.advance(0.002);
    return taking_turns(n, one);
  });
  Progress silent;
  Journal none;
  const Results results =
      run_ranges(sweep, target, {.time_limit_seconds = 12}, {silent, none, ledger});
  EXPECT_THAT(ledger.seconds(), AllOf(testing::Gt(9), testing::Lt(12)));

  std::set<std::int64_t> seen;
  std::array<double, 2>
      explored{};  // Beside the change at 1,000, and as wide a stretch that is plain.
  for (const ShapeResult& shape : results.shapes) {
    const std::int64_t n = n_of(shape.shape);
    EXPECT_TRUE(seen.insert(n).second);
    EXPECT_EQ(shape.variants.size() + shape.untried, 20);
    EXPECT_TRUE(!shape.held_out || shape.untried == 0);
    if (shape.untried == 0) continue;
    EXPECT_LE(shape.variants.size(), 3);
    const auto is_near = [&](double centre) {
      return std::abs(std::log(static_cast<double>(n) / centre)) < 0.04;
    };
    for (const double change : {1000, 3000, 6000, 9000}) explored[0] += is_near(change) ? 1 : 0;
    for (const double plain : {700, 2000, 4500, 7500}) explored[1] += is_near(plain) ? 1 : 0;
  }
  EXPECT_TRUE(seen.contains(100) && seen.contains(10'000));
  EXPECT_GT(explored[0], 1.2 * explored[1]);
  EXPECT_GE(results.validation->shapes.size(), 8);
  EXPECT_LT(results.validation->mean_regret, 0.02);
}

}  // namespace
}  // namespace ksweep::test
