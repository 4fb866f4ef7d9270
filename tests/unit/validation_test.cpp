#include "tune/validation.hpp"

#include "results/verdicts.hpp"
#include "space/between.hpp"
#include "stats/weighted.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

std::optional<VariantName> always_v1(const Shape& /*shape*/) {
  return VariantName{"impl", {{"V", std::int64_t{1}}}};
}

// V0 takes 100 µs, and V1 n% more.
Results losing_n_per_cent() {
  return planted_results(grid_of({{"n", counting(1, 100)}}), 2,
                         [](const Bindings& shape, std::int64_t v) {
                           return 100.0 + static_cast<double>(v * axis(shape, "n"));
                         });
}

TEST(ValidatingPicks, GivesTheMeanItsIntervalAndTheTail) {
  Results results = losing_n_per_cent();
  const Validation all = validate_picks(results, always_v1, 1);
  EXPECT_TRUE(all.passed);
  EXPECT_NEAR(all.mean_regret, 0.505, 1e-9);
  EXPECT_NEAR(all.p95_regret.value(), 0.95, 1e-9);
  EXPECT_NEAR(all.worst_regret, 1, 1e-9);
  // 1.96 standard errors of 0.029.
  EXPECT_THAT(all.mean_interval.value(),
              ElementsAre(testing::DoubleNear(0.448, 0.01), testing::DoubleNear(0.562, 0.01)));
  EXPECT_FALSE(validate_picks(results, always_v1, 0.99).passed);

  const auto is_held_out = [](const ShapeResult& shape) { return shape.held_out; };
  EXPECT_FALSE(validate_picks(results, always_v1, 1, is_held_out).passed);
  results.shapes[9].held_out = results.shapes[49].held_out = true;
  results.shapes[9].weight = 39;
  const Validation held = validate_picks(results, always_v1, 1, is_held_out);
  EXPECT_NEAR(held.mean_regret, 0.11, 1e-9);
  EXPECT_NEAR(held.p95_regret.value(), 0.1, 1e-9);
}

TEST(ValidatingPicks, TwoTicksAreNoLoss) {
  Results results =
      planted_results(grid_of({{"n", {2, 3}}}), 2, [](const Bindings& shape, std::int64_t v) {
        return 1 + 0.032 * static_cast<double>(v * axis(shape, "n"));
      });
  results.environment.tick_us = 0.032;
  const Validation validation = validate_picks(results, always_v1, 0.03);
  EXPECT_EQ(validation.shapes[0].regret, 0);
  EXPECT_NEAR(validation.mean_regret, 0.048, 1e-9);
}

TEST(ValidatingPicks, TheVerdictCountsPicksThatFail) {
  const Results results = planted_results(
      grid_of({{"n", counting(1, 5)}}), 2, [](const Bindings& shape, std::int64_t v) -> Planted {
        return v == 1 && axis(shape, "n") > 3 ? Planted(Status::wrong) : Planted(1.0);
      });
  const Validation validation = validate_picks(results, always_v1, 0.03);
  EXPECT_FALSE(validation.passed);
  EXPECT_THAT(validation_verdict(validation),
              AllOf(HasSubstr("2 of 5 picks FAIL; at the others, mean regret 0.00%"),
                    Not(HasSubstr("limit"))));
}

TEST(Bootstrap, ItsIntervalHoldsTheMeanOfSkewedValues) {
  std::mt19937 random(8);
  int hits = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<Weighted> values(150);
    for (Weighted& one : values)
      one.value = random() % 4 == 0 ? std::exponential_distribution(25.0)(random) : 0;
    const auto [low, high] = bootstrap_mean_interval(values);
    hits += low <= 0.01 && 0.01 <= high ? 1 : 0;
  }
  EXPECT_GE(hits, 51);
}

TEST(DrawingBetween, MovesAllAxesAtOnceToRaggedAndRoundValues) {
  const std::vector<Shape> given = grid_of(
      {{"m", {64, 256, 1024}}, {"n", {512, 4096}}, {"skew", {0, 50}}, {"layout", {"a", "b"}}});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto drawn = draw_between(given, {"skew"}, 20, seed, [](const Shape&) { return true; });
    ASSERT_EQ(drawn.size(), 20);
    int ragged = 0;
    int round = 0;
    for (const Shape& shape : drawn) {
      const auto [m, n] = std::pair(axis(shape, "m"), axis(shape, "n"));
      EXPECT_TRUE(m > 64 && m < 1024 && m != 256 && n > 512 && n < 4096) << describe(shape);
      EXPECT_EQ(axis(shape, "skew") % 50, 0);
      ragged += m % 2 == 1 && n % 2 == 1 ? 1 : 0;
      round += m % 8 == 0 && n % 64 == 0 ? 1 : 0;
    }
    EXPECT_EQ(ragged, 10);
    EXPECT_EQ(round, 10);
  }
}

TEST(DrawingBetween, FindsWhatRequirementsLeaveAndStaysInsideAnySpan) {
  const auto drawn = draw_between(grid_of({{"m", {1, 100}}, {"k", {128, 256}}}), {}, 20, 1,
                                  [](const Shape& shape) { return axis(shape, "k") % 128 == 0; });
  EXPECT_EQ(drawn.size(), 20);
  for (const std::int64_t low : {INT64_MIN, std::int64_t{-7}, std::int64_t{0}, INT64_MAX - 2}) {
    for (const Shape& shape : draw_between(grid_of({{"n", {low, INT64_MAX}}}), {}, 20, 1,
                                           [](const Shape&) { return true; }))
      EXPECT_TRUE(axis(shape, "n") > low && axis(shape, "n") < INT64_MAX);
  }
}

}  // namespace
}  // namespace ksweep::test
