// Tables of results that sample a space, judged at shapes that they have not seen.

#include "dispatch/coverage.hpp"
#include "dispatch/export/formats.hpp"
#include "model/regret.hpp"
#include "results/read_results.hpp"
#include "stats/mean.hpp"
#include "support/planted.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

const FitOptions unchecked = {.cross_validates = false};

double fresh_regret(const Table& table) {
  std::mt19937 random(1);
  Mean mean;
  while (mean.count() < 500) {
    const Bindings shape = tiled_shape(random);
    double best = HUGE_VAL;
    for (std::int64_t v = 0; v < tiled_variants; ++v) best = std::min(best, tiled_us(shape, v));
    mean.add(regret_of(tiled_us(shape, picked(table, shape)), best));
  }
  return mean.value();
}

Results with_ranges(Results results) {
  results.ranges = {{{{"m", 1}, {"n", 1}}, {{0, 1, 4096}, {1, 1, 4096}}}};
  return results;
}

// The shapes of `tiled_results`, with other times and no launches.
Results scattered_results(std::mt19937& random, std::int64_t variants, const Planter& planter,
                          const Strings& require = {}) {
  std::vector<Bindings> shapes;
  for (const ShapeResult& one : tiled_results(random, 160, 0).shapes) shapes.push_back(one.shape);
  return planted_results(shapes, variants, planter, require);
}

double jitter(std::mt19937& random) { return std::normal_distribution(1.0, 0.01)(random); }

TEST(DenseFit, FollowsWavesAndKnowsWhatToExpect) {
  std::mt19937 random(51);
  const Table table = fit({tiled_results(random, 250, 0.01)}).table;
  const ExpectedRegret expected = table.devices[0].expected.value();
  EXPECT_LT(fresh_regret(table), 0.01);
  EXPECT_NEAR(expected.mean, fresh_regret(table), 0.006);
  EXPECT_GT(expected.single_variant_mean, 0.15);
}

TEST(DenseFit, ASimpleSpaceGetsItsFewPlainRules) {
  std::mt19937 random(52);
  const auto best = [](const Bindings& shape) {
    return axis(shape, "m") <= 30 ? 0 : axis(shape, "n") <= 100 ? 1 : 2;
  };
  const Table table = fit({scattered_results(random, 4, [&](const Bindings& shape, auto v) {
                        return (v == best(shape) ? 10 : 13) * jitter(random);
                      })}).table;
  EXPECT_EQ(table.devices[0].rules.size(), 3);
  EXPECT_EQ(Json::parse(table_json(table))["format"], 1);
  for (const Bindings& shape : grid_of({{"m", {1, 20, 45, 9999}}, {"n", {1, 70, 140, 9999}}}))
    EXPECT_EQ(picked(table, shape), best(shape)) << describe(shape);
}

TEST(DenseFit, NoiseGetsTheBestSingleVariantUnlessEachShapeIsBound) {
  std::mt19937 random(53);
  const Results results = scattered_results(random, 4, [&](auto&, auto v) {
    return (v == 2 ? 100 : 103) + static_cast<double>(random() % 10);
  });
  const Table table = fit({results}).table;
  ASSERT_EQ(table.devices[0].rules.size(), 1);
  EXPECT_EQ(picked(table, results.shapes[0].shape), 2);
  const Table bound = fit({results}, {.bounds_scattered_shapes = true}).table;
  for (const MeasuredShape& shape : bound.devices[0].shapes)
    EXPECT_LE(shape.pick_us, 1.0201 * shape.winner_us);
  EXPECT_EQ(picked(bound, {{"m", 4000}, {"n", 3999}}), 2);
}

TEST(DenseFit, KeepsABaselineThatVariesWhereNothingBeatsIt) {
  std::mt19937 random(54);
  Results results = scattered_results(random, 3, [](const Bindings& shape, auto v) {
    return v > 0 ? 100.1 : axis(shape, "n") > 500 ? 80.0 : 100.0;
  });
  for (ShapeResult& shape : results.shapes) {
    const VariantResult& own = shape.variants[axis(shape.shape, "m") < 64 ? 1 : 2];
    shape.baseline = Finalist{own.name, *own.time};
  }
  const Fitted fitted = fit({results});
  std::vector<std::int64_t> picks;
  for (const Bindings& shape : grid_of({{"m", {8, 999}}, {"n", {8, 999}}}))
    picks.push_back(picked(fitted.table, shape));
  EXPECT_THAT(picks, ElementsAre(1, 0, 2, 0));
  EXPECT_GT(fitted.findings[0].over_baseline.value().gain, 1.03);
}

TEST(DenseFit, CopesWithLosersLeftOutAndCertificatesAtOneShape) {
  std::mt19937 random(55);
  Results results = with_ranges(tiled_results(random, 400, 0.02));
  results.certification.emplace();
  for (VariantResult& one : results.shapes[0].variants) one.certified = true;
  for (std::size_t i = 0; i < results.shapes.size(); ++i) {
    ShapeResult& shape = results.shapes[i];
    const double limit = 1.2 * shape.fastest()->time->median;
    if (i % 16 != 0)
      std::erase_if(shape.variants, [&](const auto& one) { return one.time->median > limit; });
  }
  EXPECT_LT(fresh_regret(fit({results}, unchecked).table), 0.015);

  results.shapes[0].variants[5].certified.reset();
  const Table without = fit({results}, unchecked).table;
  for (const TableVariant& variant : without.devices[0].variants)
    EXPECT_NE(axis(variant.name.parameters, "V"), 5);
}

TEST(DenseFit, PicksAreValidPassedWhereMeasuredAndAreFewEnough) {
  std::mt19937 random(56);
  for (int trial = 0; trial < 60; ++trial) {
    Results results = random_results(random);
    for (const char* layout : {"a", "b"})
      results.ranges.push_back(
          {{{"m", 1}, {"n", 2}, {"layout", layout}}, {{0, 1, 64}, {1, 2, 32}}});
    const bool is_limited = trial % 3 == 0;
    const Table table =
        fit({results}, {.max_variants = is_limited ? std::optional(2) : std::nullopt}).table;
    EXPECT_LE(table.devices[0].variants.size(), is_limited ? 2 : 8) << trial;
    std::set<std::int64_t> suspects;
    for (const ShapeResult& shape : results.shapes) {
      for (const VariantResult& one : shape.variants) {
        if (is_misbehaviour(one.outcome.status)) suspects.insert(axis(one.name.parameters, "V"));
      }
      const std::int64_t v = picked(table, shape.shape);
      const VariantResult* own = shape.find({"impl", {{"V", v}}});
      ASSERT_TRUE(own == nullptr || own->time) << trial << " " << describe(shape.shape);
      if (is_limited || shape.fastest() == nullptr) continue;
      ASSERT_GE(v, 0) << trial << " " << describe(shape.shape);
      // This layout has no range, so its shapes are listed ones.
      if (shape.shape[2].value != Value("c")) continue;
      ASSERT_NE(own, nullptr) << trial;
      EXPECT_LE(own->time->median, 1.02 * shape.fastest()->time->median + 0.002) << trial;
    }
    for (int probe = 0; probe < 50; ++probe) {
      const Bindings shape = random_shape(random);
      const std::int64_t v = picked(table, shape);
      const auto is_it = [&](const ShapeResult& one) { return one.shape == shape; };
      if (v < 0 || std::any_of(results.shapes.begin(), results.shapes.end(), is_it)) continue;
      EXPECT_TRUE(is_allowed(results, shape, v) && !suspects.contains(v)) << trial;
    }
  }
}

TEST(DenseFit, HasAtMost24VariantsAndStopsWhereAPickFailedToLaunch) {
  std::vector<Bindings> shapes = grid_of({{"n", counting(1, 70)}});
  Results results =
      planted_results(shapes, 36, [](const Bindings& shape, std::int64_t v) -> Planted {
        if (v == 0 && axis(shape, "n") > 3) return Status::launch_error;
        return v == 0 ? 5.0 : 10.0 + static_cast<double>(std::abs(2 * v - axis(shape, "n")));
      });
  results.ranges = {{shapes[0], {{0, 1, 70}}}};
  const Table table = fit({results}, unchecked).table;
  EXPECT_THAT(table.devices[0].variants.size(), AllOf(testing::Gt(12), testing::Le(24)));
  EXPECT_EQ(picked(table, {{"n", 3}}), 0);
  EXPECT_GT(picked(table, {{"n", 4}}), 0);
}

TEST(DenseFit, AKeptTableHoldsThroughNoiseButNotThroughAChange) {
  std::mt19937 random(58);
  const Table first = fit({tiled_results(random, 250, 0.01)}, unchecked).table;
  Results again = tiled_results(random, 120, 0.01);
  EXPECT_EQ(fit({again}, {.keep = &first}).findings[0].changed_picks, 0);
  for (ShapeResult& shape : again.shapes) shape.variants[0].time->median /= 2;
  EXPECT_GT(fit({again}, {.keep = &first, .cross_validates = false}).findings[0].changed_picks, 20);
}

TEST(DenseFit, CoversItsRangesOnTheirSteps) {
  Results results = planted_results(grid_of({{"n", {128, 256}}, {"type", {"a", "b"}}}), 1,
                                    [](auto&, auto) { return 5.0; });
  for (const char* type : {"a", "never reached"})
    results.ranges.push_back({{{"n", 64}, {"type", type}}, {{0, 64, 1024, 64}}});
  const Table table = fit({results}).table;
  std::vector<bool> covered;
  for (const Bindings& shape :
       grid_of({{"type", {"a", "b", "never reached"}}, {"n", {64, 200, 1088}}}))
    covered.push_back(table.devices[0].covers({shape[1], shape[0]}));
  EXPECT_THAT(covered, ElementsAre(true, false, false, false, true, false, false, false, false));
}

TEST(DenseFit, GridsOfAnySizeCountAsListed) {
  const auto is_dense_at = [](const std::vector<Bindings>& shapes) {
    return is_dense(planted_results(shapes, 1, [](auto&, auto) { return 5.0; }));
  };
  EXPECT_FALSE(is_dense_at(grid_of({{"m", counting(1, 500)}})));
  std::vector<Bindings> layers = grid_of({{"m", counting(1, 20)}, {"n", counting(1, 15)}});
  EXPECT_FALSE(is_dense_at(layers));
  for (Bindings& shape : layers) shape.push_back({"k", 7 * axis(shape, "n")});
  EXPECT_FALSE(is_dense_at(layers));
  std::mt19937 random(59);
  EXPECT_TRUE(is_dense(tiled_results(random, 100, 0)));
}

// Each fifth of the shapes is picked for by a table of the others.
TEST(DenseFit, MeetsItsTargetsOnTheRecordings) {
  const fs::path folder =
      project_file(environment_variable("KSWEEP_RECORDINGS_DIR").value_or("../shared/tables"));
  for (const auto& [kernel, target] :
       {std::pair("lightning_indexer", 0.01), {"moe_grouped_gemm", 0.018}}) {
    const fs::path file = folder / (kernel + std::string(".json.gz"));
    if (!fs::exists(file))
      GTEST_SKIP() << "no " << file << "; KSWEEP_RECORDINGS_DIR names its folder";
    const Results all = read_results(file);
    Mean regret;
    for (std::size_t fold = 0; fold < 5; ++fold) {
      Results rest = all;
      rest.shapes.clear();
      for (std::size_t i = 0; i < all.shapes.size(); ++i) {
        if (i % 5 != fold) rest.shapes.push_back(all.shapes[i]);
      }
      const Table table = fit({rest}, unchecked).table;
      for (std::size_t i = fold; i < all.shapes.size(); i += 5) {
        const ShapeResult& shape = all.shapes[i];
        const double us =
            shape.find(table.pick_at(table.devices[0], shape.shape).value())->time->median;
        const double best = shape.fastest()->time->median;
        regret.add(is_within(us, best, 0, all.environment.tick_us) ? 0 : regret_of(us, best));
      }
    }
    EXPECT_LE(regret.value(), target) << kernel;
  }
}

}  // namespace
}  // namespace ksweep::test
